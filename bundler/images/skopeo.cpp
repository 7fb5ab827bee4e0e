#include "bundler/images/skopeo.hpp"

#include <fmt/format.h>

#include "core/process.hpp"

namespace airgap {
namespace {

// skopeo refuses a name that has both a tag and a digest.
std::string transport_of(ImageName name) {
  if (name.digest) name.tag.clear();
  return "docker://" + name.text();
}

Outcome run_skopeo(Strings arguments, const fs::path& folder) {
  const auto program = find_on_path("skopeo");
  if (!program) {
    throw Error{Code::ToolMissing, "images from a registry need skopeo, which is not on PATH",
                "run 'sudo apt-get install skopeo'"};
  }
  arguments.insert(arguments.begin(), fs::absolute(*program));
  return run({.argv = std::move(arguments),
              .environment = {{"TMPDIR", fs::absolute(folder)}},
              .directory = folder});
}

Error failure(const ImageName& name, const Outcome& outcome) {
  std::string reason{trim(outcome.complaint())};
  if (const std::size_t mark = reason.rfind("msg=\""); mark != std::string::npos) {
    reason = replace_all(std::string{trim(reason.substr(mark + 4), "\"")}, "\\\"", "\"");
  }
  std::string remedy = "check the name, and this machine's network and proxy";
  if (contains(reason, "unauthorized") || contains(reason, "denied") ||
      contains(reason, "authentication required")) {
    remedy = fmt::format("check the name, and log in with 'skopeo login {}'", name.registry);
  } else if (contains(reason, "HTTP response to HTTPS") || contains(reason, "x509")) {
    remedy = fmt::format(
        "put the registry's CA in /etc/containers/certs.d/{}/, or mark it insecure in "
        "registries.conf",
        name.registry);
  }
  return {Code::DownloadFailed,
          fmt::format("cannot fetch {}: {}", name.text(), without_secrets(reason)), remedy};
}

}  // namespace

std::optional<Blob> pull_manifest(const Job& job, const ImageName& name) {
  const Outcome outcome = run_skopeo({"inspect", "--raw", transport_of(name)}, job.scratch);
  if (!outcome.ok()) {
    if (contains(outcome.err, "manifest unknown") || contains(outcome.err, "name unknown"))
      return {};
    throw failure(name, outcome);
  }
  const Blob blob = job.depot.add_bytes(outcome.out);
  if (name.digest.value_or(blob.digest) != blob.digest) {
    throw Error{
        Code::HashMismatch,
        fmt::format("the registry answers {} with {}", name.text(), oci_digest(blob.digest)),
        "use a registry or mirror that keeps manifests as they were pushed"};
  }
  return blob;
}

void pull_config(const Job& job, const ImageName& name) {
  const Outcome outcome =
      run_skopeo({"inspect", "--raw", "--config", transport_of(name)}, job.scratch);
  if (!outcome.ok()) throw failure(name, outcome);
  job.depot.add_bytes(outcome.out);
}

void pull_layers(const Job& job, const ImageName& name, const OciDocument& manifest) {
  const TempDir work{job.scratch};
  const auto path_of = [&](const Blob& blob) { return work / "blobs/sha256" / blob.digest.hex(); };
  std::set<Blob> missing;
  std::uint64_t total_bytes = 0;
  for (const auto& layer : manifest.layers) {
    if (job.depot.has(layer)) {
      // skopeo passes over a layer whose file is there, and never reads it.
      write_file(path_of(layer), "");
      fs::resize_file(path_of(layer), layer.size_bytes);
    } else if (missing.insert(layer).second) {
      total_bytes += layer.size_bytes;
    }
  }
  if (manifest.config) missing.insert(*manifest.config);
  require_space(job.scratch, total_bytes, name.place() + " needs");
  job.progress.step("images",
                    fmt::format("downloading {} ({})", name.place(), human_size(total_bytes)), 0);

  // skopeo names a file only once it is whole and checked, so a failed copy still gains those.
  const auto keep_finished = [&] {
    for (const auto& blob : missing) {
      if (fs::exists(path_of(blob))) job.depot.adopt_download(path_of(blob), blob);
    }
  };
  try {
    const Outcome outcome =
        run_skopeo({"copy", "--quiet", "--retry-times", "3", "--preserve-digests",
                    "--remove-signatures", transport_of(name), "oci:.:image"},
                   work.path());
    if (!outcome.ok()) throw failure(name, outcome);
  } catch (const Error&) {
    keep_finished();
    throw;
  }
  keep_finished();
}

}  // namespace airgap
