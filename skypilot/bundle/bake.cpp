#include "skypilot/bundle/bake.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <future>

#include "bundler/apt/debs.hpp"
#include "bundler/archive.hpp"
#include "bundler/images/oci.hpp"
#include "core/deb822.hpp"
#include "core/json.hpp"
#include "core/process.hpp"
#include "embedded/kBakeScript.hpp"
#include "embedded/kEquipHomeScript.hpp"
#include "embedded/kInstallRuntimeScript.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

constexpr const char* kBakeEpoch = "1704067200";  // The time of every file: 2024-01-01.
constexpr std::uint64_t kBakeRoomBytes = 2UL << 30;

// A repository of the pinned debs alone, so that apt has nothing else to choose. The lock has their
// hashes from the signed indexes.
void offer_debs(const Job& job, Supply& supply, const Section& debs, Manifest& manifest) {
  Manifest unused;
  const std::string packages = publish_suites(debs, supply, unused);
  manifest.routes.push_back({"/bake/debs/Packages", kBinaryType, job.depot.add_bytes(packages)});
  ParagraphSplitter splitter{[&](std::string_view paragraph) {
    const fs::path file = fs::path{control_field(paragraph, "Filename")}.lexically_normal();
    const Blob blob{Digest::parse(control_field(paragraph, "SHA256")).value_or(Digest{}),
                    parse_number(control_field(paragraph, "Size")).value_or(0)};
    manifest.routes.push_back({"/bake/debs/" + file.string(), kBinaryType, blob});
  }};
  splitter.add(packages);
  splitter.finish();
}

// A pod's apt reaches the mirror as a proxy, which it can only for plain HTTP.
std::map<std::string, Blob> apt_files_of_image(const Job& job, const Section& debs) {
  std::map<std::string, Blob> files;
  std::string sources;
  for (const auto& pinned : read_suites(debs)) {
    const AptSuite& suite = pinned.suite;
    sources += fmt::format("Types: deb\nURIs: http:/{}\nSuites: {}\n",
                           percent_encode_path(suite.mirror_path().substr(4)), suite.suite);
    if (!suite.components.empty()) sources += "Components: " + join(suite.components, " ") + "\n";
    if (const Pin* keyring = pinned.keyring()) {
      const std::string path = "/etc/apt/keyrings/" + keyring->blob.digest.short_hex() + ".gpg";
      files[path] = keyring->blob;
      sources += "Signed-By: " + path + "\n\n";
    } else {
      sources += "Trusted: yes\n\n";
    }
  }
  files["/etc/apt/sources.list.d/sky-airgap.sources"] = job.depot.add_bytes(sources);
  return files;
}

Manifest bake_inputs(const Job& job, Supply& supply, const Section& debs,
                     const std::map<std::string, Blob>& runtime_files) {
  Manifest manifest = job.earlier_content();
  offer_debs(job, supply, debs, manifest);
  std::map<std::string, Blob> files = apt_files_of_image(job, debs);
  for (const auto& [name, blob] : runtime_files) files["/tmp/skypilot/" + name] = blob;
  std::string paths;
  for (const auto& [path, blob] : files) {
    manifest.routes.push_back({"/bake/root" + path, kBinaryType, blob});
    paths += path + "\n";
  }
  manifest.routes.push_back({"/bake/files.txt", kBinaryType, job.depot.add_bytes(paths)});
  return manifest;
}

void run_mmdebstrap(const Job& job, const Section& debs, const std::string& mirror,
                    const fs::path& tar) {
  // Without root, mmdebstrap works as another user, who cannot enter our own folders.
  const TempDir work{environment_value("TMPDIR").value_or("/var/tmp")};
  fs::permissions(work.path(), fs::perms::all | fs::perms::sticky_bit);
  require_space(work.path(), kBakeRoomBytes, "baking the pod image needs");
  require_space(tar.parent_path(), kBakeRoomBytes, "baking the pod image needs");
  Strings names;
  for (const auto& pin : debs.pins) {
    if (pin.kind == ArtifactKind::Apt) names.push_back(pin.name);
  }
  Command command{.argv = {"mmdebstrap", "--verbose", "--variant=apt", "--format=tar",
                           "--architectures=" + debian_architecture(job.target),
                           "--include=" + join(names, ","), "--dpkgopt=force-unsafe-io",
                           "--dpkgopt=path-exclude=/usr/share/man/*",
                           "--dpkgopt=path-exclude=/usr/share/locale/*",
                           "--dpkgopt=path-exclude=/usr/share/doc/*",
                           "--dpkgopt=path-include=/usr/share/doc/*/copyright",
                           "--dpkgopt=path-include=/usr/share/man/man[0-9]",
                           R"(--customize-hook=chroot "$1" env -u TMPDIR bash -c "$BAKE_SCRIPT")",
                           "", tar, "deb [trusted=yes] " + mirror + "/bake/debs ./"},
                  .environment = {{"PATH", environment_value("PATH").value_or("") +
                                               ":/usr/sbin:/usr/bin:/sbin:/bin"},
                                  {"TMPDIR", work.path()},
                                  {"LC_ALL", "C.UTF-8"},
                                  {"SOURCE_DATE_EPOCH", kBakeEpoch},
                                  {"SKY_AIRGAP_MIRROR", mirror},
                                  {"BAKE_SCRIPT", kBakeScript}},
                  .inherit_environment = false};
  // Its mounts must end with it, even when it is killed, before `work` is removed.
  if (::geteuid() == 0) command.argv.insert(command.argv.begin(), {"unshare", "--mount"});
  run_checked(command, Code::ToolFailed,
              "mmdebstrap needs root or user namespaces (package uidmap), and qemu-user-static for "
              "another architecture; or name a ready image in bundle.skypilot.image");
}

Blob image_from(const Job& job, const fs::path& tar) {
  auto plain_digest = std::async(std::launch::async, Digest::of_file, tar);
  const OpenBlob plain = OpenBlob::of_file(tar);
  std::string first_bytes;
  const Blob layer = job.depot.add_stream([&](const ByteSink& sink) {
    compress_with_zstd(plain, [&](std::string_view bytes) {
      if (first_bytes.empty()) first_bytes = bytes.substr(0, 4);
      sink(bytes);
    });
  });
  const Json config{
      {"architecture", split(oci_platform(job.target), '/').at(1)},
      {"os", "linux"},
      {"config",
       {{"User", "1000:1000"},
        {"WorkingDir", "/home/sky"},
        {"Cmd", Strings{"/bin/bash"}},
        {"Env",
         Strings{
             "PATH=/home/sky/miniconda3/bin:/home/sky/.local/bin:/usr/local/sbin:/usr/local/bin:"
             "/usr/sbin:/usr/bin:/sbin:/bin",
             "HOME=/home/sky", "LANG=C.UTF-8"}}}},
      {"rootfs", {{"type", "layers"}, {"diff_ids", Strings{oci_digest(plain_digest.get())}}}}};
  return job.depot.add_bytes(
      write_oci_manifest(job.depot.add_bytes(dump(config)), {{layer, first_bytes}}));
}

}  // namespace

Blob bake_pod_image(const Job& job, Supply& supply, const Section& debs,
                    const std::map<std::string, Blob>& files) {
  if (!find_on_path("mmdebstrap")) {
    throw Error{Code::ToolMissing, "baking SkyPilot's pod image needs mmdebstrap",
                "run 'sudo apt-get install mmdebstrap uidmap', or name a ready image in "
                "bundle.skypilot.image"};
  }
  const Manifest inputs = bake_inputs(job, supply, debs, files);
  const MirrorServer mirror{inputs, job.depot};
  const TempDir folder{job.scratch};
  job.progress.step(job.environment, "baking, which takes a few minutes", 0);
  with_context("baking SkyPilot's pod image",
               [&] { run_mmdebstrap(job, debs, mirror.url(), folder / "root.tar"); });
  job.progress.step(job.environment, "compressing", 0);
  const Blob manifest = image_from(job, folder / "root.tar");
  job.progress.finish(job.environment);
  return manifest;
}

std::string bake_recipe_id() {
  return Digest::of(join({kBakeScript, kEquipHomeScript, kInstallRuntimeScript}, "")).short_hex();
}

}  // namespace airgap
