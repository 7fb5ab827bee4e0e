#include <algorithm>

#include "tests/bundler/apt_fixture.hpp"
#include "tests/bundler/image_fixtures.hpp"

namespace airgap::test {
namespace {

// The blades run trixie. The image runs bookworm, from the same repository.
struct ImageApt : Apt {
  ImageApt() {
    add("runtime", "1.0");
    add("novel", "1.0");
    release();
    trixie = std::exchange(lists, {});
    add("app", "0.9", "Depends: lib, libc6\nRecommends: extra\n");
    for (const char* name : {"lib", "libc6", "extra"}) add(name, "0.9");
    release("Origin: Debian\nCodename: bookworm\n", "bookworm");
    project.request.images = entries({"oci:layout"});
  }

  void build(const std::vector<Members>& upper) {
    std::vector<Members> layers{
        {{"var/lib/dpkg/status", status},
         {"./etc/apt/trusted.gpg.d/key.asc", read_file(project.file("key.asc"))},
         {"etc/apt/sources.list", "deb " + url + " bookworm main\n"}}};
    layers.insert(layers.end(), upper.begin(), upper.end());
    layout.name("one.example/app:1", layout.image(layers, "linux/arm64"));
  }

  // The debs that a pod's apt downloads, with nothing but the proxy set.
  Strings install(const std::string& suite, const std::string& package) {
    const Served served{project.options.output};
    const fs::path pod =
        machine("deb " + url + " " + suite + " main",
                "Acquire::Languages en; Acquire::http::Proxy::127.0.0.1 \"" + served.url("\";"));
    write_file(pod / "status", status);
    write_file(pod / "etc/apt/trusted.gpg.d/key.asc", read_file(project.file("key.asc")));
    const ScopedVariable config{"APT_CONFIG", pod / "apt.conf"};
    output_of({.argv = {"apt-get", "update", "--error-on=any"}});
    output_of({.argv = {"apt-get", "install", "-y", "--download-only", package}});
    Strings debs;
    for (const auto& file : fs::directory_iterator{pod / "var/cache/apt/archives"}) {
      if (file.path().extension() == ".deb") debs.push_back(file.path().stem());
    }
    std::ranges::sort(debs);
    return debs;
  }

  Layout layout{project.file("layout")};
  std::map<std::string, std::string> trixie;
  const std::string status =
      "Package: libc6\nStatus: install ok installed\nVersion: 0.9\nArchitecture: arm64\n\n";
};

TEST_CASE_METHOD(ImageApt, "image apt: a pod of another release installs from its own sources") {
  build({});
  project.request.blade_apt = entries({"runtime"});
  CHECK(bundle({"app"}) == Strings{"app 0.9", "app 1:1.0+b1", "data 1.0", "extra 0.9", "lib 0.9",
                                   "lib 1.0", "libc6 1.0", "runtime 1.0"});
  CHECK(project.warnings.text.empty());
  const AptContent blades =
      BundleFile{project.options.output}.manifest().apt.value_or(AptContent{});
  CHECK(blades.suites.size() == 1);
  CHECK_THAT(blades.packages, !ContainsSubstring("Version: 0.9"));

  const Digest hash = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == hash);

  upstream.go_down();
  CHECK(install("bookworm", "app") == Strings{"app_0.9_arm64", "extra_0.9_arm64", "lib_0.9_arm64"});
}

TEST_CASE_METHOD(ImageApt, "image apt: a suite that the blades use too has one set of indexes") {
  project.request.images.clear();
  bundle({"app"});
  lists = trixie;
  add("app", "2:0");
  release();

  // The upper layers take the image from bookworm to trixie.
  const std::string sources = "Types: deb\nURIs: " + url + "\nSuites: trixie\nComponents: main\n";
  build({{{"etc/apt/sources.list.d/old.list", "deb https://gone.example/ x main\n"}},
         {{"etc/apt/.wh.sources.list", ""},
          {"etc/apt/sources.list.d/.wh..wh..opq", ""},
          {"etc/apt/sources.list.d/debian.sources", sources}}});
  project.request.images = entries({"oci:layout"});
  CHECK(bundle({"app"}) ==
        Strings{"app 1:1.0+b1", "data 1.0", "extra 1.0", "lib 1.0", "libc6 1.0"});
  CHECK(project.warnings.text.empty());
  CHECK_THAT(project.lock(), !ContainsSubstring("bookworm"));

  project.update({"app"});
  upstream.go_down();
  CHECK(install("trixie", "app") == Strings{"app_2%3a0_arm64"});
}

TEST_CASE_METHOD(ImageApt, "image apt: what an image cannot get is a warning that names it") {
  Upstream down;
  down.go_down();
  build({{{"etc/apt/sources.list.d/more.list",
           "deb https://secure.example/ stable main\ndeb " + down.url(" stable main\n")}}});
  layout.name("one.example/bare:1", layout.image({{{"app", "no dpkg"}}}, "linux/arm64"));
  CHECK(has(bundle({"app", "novel"}), "app 0.9"));
  const std::string start = "in pods of one.example/app:1, apt will lack ";
  CHECK_THAT(project.warnings.text,
             ContainsSubstring(start + "'novel'") && ContainsSubstring(start + down.url()) &&
                 ContainsSubstring(start + "https://secure.example") && !ContainsSubstring("bare"));
}

TEST_CASE_METHOD(ImageApt, "image apt: a suite that the image's keys do not verify is left out") {
  build({{{"etc/apt/trusted.gpg.d/key.asc", Key{}.gpg({"--armor", "--export"})}}});
  CHECK(bundle({"app"}) == closure);
  CHECK_THAT(project.warnings.text, ContainsSubstring("apt will lack " + url + " bookworm"));
}

}  // namespace
}  // namespace airgap::test
