// Against the real registries, as this machine's own configuration names them.
#include <fmt/format.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

constexpr const char* kDebianKeys = "/usr/share/keyrings/debian-archive-keyring.gpg";

std::string debian_mirror() {
  const std::string uris = output_of({.argv = {"apt-get", "indextargets", "--format", "$(REPO_URI)",
                                               "Origin: Debian", "Label: Debian"}});
  if (uris.empty() || !fs::exists(kDebianKeys)) SKIP("this machine's apt knows no Debian mirror");
  return lines_of(uris).at(0);
}

void extract(const BundleFile& bundle, const Blob& blob, const fs::path& path) {
  std::string content;
  const auto found = bundle.open(blob.digest);
  if (found) found->read([&](std::string_view bytes) { content += bytes; });
  write_atomically(path, content, 0755);
}

TEST_CASE("upstream: a bundle for Debian 13 on aarch64 holds nothing for any other", "[upstream]") {
  Project project{Project::Machine::Real};
  project.request.target = {"debian-13", "aarch64", "3.13"};
  project.request.apt_sources =
      entries({fmt::format("deb [signed-by={}] {} trixie main", kDebianKeys, debian_mirror())});
  project.request.apt = entries({"rsync"});
  project.request.pip = entries({"psutil", "pyyaml"});
  const BundleResult result = project.bundle();

  int native_debs = 0;
  int native_wheels = 0;
  for (const auto& route : result.manifest.routes) {
    CAPTURE(route.path);
    if (route.path.ends_with(".deb") && !route.path.ends_with("_all.deb")) {
      CHECK(route.path.ends_with("_arm64.deb"));
      ++native_debs;
    } else if (route.path.ends_with(".whl") && !route.path.ends_with("-none-any.whl")) {
      CHECK(route.path.ends_with("_aarch64.whl"));
      CHECK_THAT(route.path,
                 ContainsSubstring("-cp313-manylinux") || ContainsSubstring("-abi3-manylinux"));
      ++native_wheels;
    }
  }
  CHECK(native_debs > 5);
  CHECK(native_wheels == 2);
  CHECK_THAT(join(versions(result, "apt"), "\n"), ContainsSubstring("libc6 2.41"));
}

TEST_CASE("upstream: the runtime builds from the bundle alone, with its own tools", "[upstream]") {
  Project project{Project::Machine::Real};
  project.request.runtime = true;
  project.request.conda = entries({"python=3.10", "idna"});
  project.request.pip = entries({"requests"});
  const PythonRuntime runtime = project.bundle().manifest.runtime.value_or(PythonRuntime{});
  CHECK_THAT(join(runtime.pip, "\n"),
             ContainsSubstring("requests==") && !ContainsSubstring("idna=="));

  const BundleFile bundle{project.options.output};
  const Served served{project.options.output};
  const fs::path micromamba = project.scratch("micromamba");
  const fs::path uv = project.scratch("uv");
  const fs::path python = project.scratch("runtime/bin/python");
  extract(bundle, runtime.micromamba, micromamba);
  extract(bundle, runtime.uv.value_or(Blob{}), uv);
  for (const auto& line : lines_of(output_of({.argv = {"ldd", micromamba}}))) {
    const std::string library = split(words_of(line).at(0), '.')[0];
    CAPTURE(library);
    CHECK((
        contains(library, "ld-linux") ||
        has({"linux-vdso", "libc", "libm", "libdl", "librt", "libpthread", "libresolv"}, library)));
  }

  const auto on_blade = [&](const Strings& argv, const std::string& input = "") {
    return output_of({.argv = argv,
                      .environment = {{"HOME", project.home()}, {"PATH", "/usr/bin:/bin"}},
                      .inherit_environment = false,
                      .input = input});
  };
  Strings create{
      micromamba,           "create", "--yes", "--no-rc", "--prefix", project.scratch("runtime"),
      "--override-channels"};
  for (const auto& channel : bundle.manifest().conda_channels) {
    create.insert(create.end(), {"-c", served.url("/conda/" + channel.name)});
  }
  create.insert(create.end(), runtime.conda.begin(), runtime.conda.end());
  on_blade(create);
  on_blade({uv, "pip", "install", "--python", python, "--no-deps", "--require-hashes",
            "--index-url", served.url("/pypi/simple"), "-r", "-"},
           join(runtime.pip, "\n"));
  CHECK(on_blade({python, "-c", "import requests, sys; print(sys.version_info[:2])"}) ==
        "(3, 10)\n");
}

TEST_CASE("upstream: bundling needs no root, and writes nothing in the home", "[upstream]") {
  constexpr uid_t kNobody = 65534;
  Project project{Project::Machine::Real};
  project.request.target.python = "3.12";
  project.request.pip = entries({"six"});
  project.request.conda = entries({"tzdata"});
  project.request.apt = entries({"lsof"});
  // The build may lie where only its owner can look.
  fs::copy(tools_dir(), project.options.tools_dir = project.scratch("tools"));
  project.set("HOME", project.home());
  project.set("PATH", "/usr/bin:/bin");
  const bool is_root = ::geteuid() == 0;
  if (is_root) output_of({.argv = {"chown", "-R", std::to_string(kNobody), project.scratch("")}});

  const pid_t child = ::fork();
  if (child == 0) {
    try {
      if (is_root &&
          (::setgroups(0, nullptr) != 0 || ::setgid(kNobody) != 0 || ::setuid(kNobody) != 0)) {
        ::_exit(2);
      }
      project.bundle();
      ::_exit(0);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}", describe(as_error(error)));
      ::_exit(1);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  REQUIRE(status == 0);
  CHECK_THAT(project.lock(), ContainsSubstring("name = \"lsof\"") &&
                                 ContainsSubstring("name = \"six\"") &&
                                 ContainsSubstring("name = \"tzdata\""));
  CHECK(fs::is_empty(project.home()));
}

}  // namespace
}  // namespace airgap::test
