#include <fmt/format.h>

#include "tests/bundler/apt_fixture.hpp"

namespace airgap::test {
namespace {

TEST_CASE_METHOD(Apt, "apt: real apt checks the signature and gets the closure from the bundle") {
  SECTION("with InRelease") {}
  SECTION("with Release and Release.gpg") {
    const fs::path suite = root / "dists/trixie";
    write_file(suite / "Release", key.gpg({"--decrypt", suite / "InRelease"}));
    write_file(suite / "Release.gpg",
               key.gpg({"--armor", "--detach-sign"}, read_file(suite / "Release")));
    fs::remove(suite / "InRelease");
  }
  CHECK(bundle({"app"}) == closure);
  upstream.go_down();

  const BundleFile file{project.options.output};
  const AptContent content = file.manifest().apt.value_or(AptContent{});
  CHECK(content.architecture == "arm64");
  CHECK_THAT(content.packages,
             ContainsSubstring(lists["all"]) && !ContainsSubstring("Package: extra"));
  const std::string keys = key.gpg({"--export"});
  CHECK(content.suites.at(0).keyring == Blob{Digest::of(keys), keys.size()});

  const Served served{project.options.output};
  write_file(project.scratch("key.gpg"), keys);
  const std::string start = "deb [signed-by=" + project.scratch("key.gpg").string() + "] ";
  for (const bool as_proxy : {false, true}) {
    const fs::path blade =
        as_proxy
            ? machine(start + url + " trixie main", "Acquire::http::Proxy \"" + served.url("\";"))
            : machine(start + served.url(content.suites[0].mirror_path()) + " trixie main");
    project.set("APT_CONFIG", blade / "apt.conf");
    output_of({.argv = {"apt-get", "update", "--error-on=any"}});
    output_of({.argv = {"apt-get", "install", "-y", "--download-only", "--no-install-recommends",
                        "app"}});
    CHECK(fs::exists(blade / "var/cache/apt/archives/app_1%3a1.0+b1_arm64.deb"));
    fs::remove_all(blade);
  }
}

TEST_CASE_METHOD(Apt, "apt: what is tied to an upgraded library comes along, and no more") {
  add("apt", "1", "Depends: base\n");
  add("base", "1", "Depends: libc6 (= 1.0)\n");
  add("libc6-tool", "1", "Depends: libc6 (= 1.0)\n");
  add("lib-dev", "1.0", "Depends: lib (= 1.0), base\n");
  add("box", "1.0", "Depends: extra, lib:any (= 1.0), box-common (= 1.0)\n");
  add("box-common", "1.0");
  add("box-plugin", "1.0", "Depends: box (= 1.0)\n");
  add("lib-dbg", "1.0", "Depends: lib (= 1.0)\nSection: debug\n");
  add("loose", "1.0", "Depends: lib (>= 1.0)\n");
  release();
  CHECK(bundle({"lib-dev"}) == Strings{"base 1", "box 1.0", "box-common 1.0", "box-plugin 1.0",
                                       "lib 1.0", "lib-dev 1.0", "libc6 1.0"});
}

TEST_CASE_METHOD(Apt, "apt: the locked indexes hold until they are updated") {
  bundle({"app"});
  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == before);

  add("lib", "2.0");
  add("novel", "1.0");
  release();
  SECTION("a new entry comes from them") { CHECK(has(bundle({"app", "extra"}), "lib 1.0")); }
  SECTION("one that they lack brings new ones") { CHECK(has(bundle({"app", "novel"}), "lib 2.0")); }
  SECTION("--update brings new ones") {
    CHECK(has(versions(project.update({"lib"}), "apt"), "lib 2.0"));
  }
  SECTION("the earlier bundle still has them") {
    fs::remove_all(project.options.cache_dir);
    CHECK(project.bundle_locked().downloaded_bytes == 0);
    CHECK(project.bundle_hash() == before);
  }
  SECTION("lost ones are named") {
    project.check_out_afresh();
    const Error error = project.failure();
    CHECK(error.code == Code::PinLost);
    CHECK_THAT(error.cause, ContainsSubstring("dists/trixie/InRelease"));
  }
}

TEST_CASE_METHOD(Apt, "apt: a source that cannot be right is refused") {
  Code code = Code::Config;
  std::string expected;
  SECTION("another key") {
    write_file(project.file("key.asc"), Key{}.gpg({"--export"}));
    code = Code::ToolFailed;
    expected = url;
  }
  SECTION("no key in the keyring") {
    write_file(project.file("key.asc"), "<html>");
    expected = "no OpenPGP key";
  }
  SECTION("another OS") {
    release("Origin: Ubuntu\nCodename: noble\nVersion: 24.04\n");
    expected = "is for ubuntu-24.04, but the target is debian-13";
  }
  SECTION("a misspelt component") {
    project.request.apt_sources[0].text += " mian";
    expected = "has no mian/binary-arm64/Packages";
  }
  SECTION("no suite") {
    project.request.apt_sources[0].text = "deb " + url;
    expected = "not an apt source";
  }
  SECTION("none at all for another OS") {
    project.request.apt_sources.clear();
    project.request.target.os = "ubuntu-20.04";
    expected = "target.apt_sources";
  }
  const Error error = failure({"app"});
  CHECK(error.code == code);
  CHECK_THAT(describe(error), ContainsSubstring("airgap.yaml:1: ") && ContainsSubstring(expected));
}

TEST_CASE_METHOD(Apt, "apt: an unsolvable list passes on apt's reason") {
  add("broken", "1.0", "Depends: lib (>= 9)\n");
  release();
  for (const auto& [name, reason] : {std::pair{"absent", "Unable to locate package absent"},
                                     {"l.b", "Unable to locate package l.b"},
                                     {"broken", "Depends: lib (>= 9)"}}) {
    const Error error = failure({"app", name});
    CHECK(error.code == Code::Unsolvable);
    CHECK_THAT(error.cause, ContainsSubstring("airgap.yaml:2: ") && ContainsSubstring(reason));
  }
  CHECK(failure({"app-"}).code == Code::Config);
}

TEST_CASE_METHOD(
    Apt, "apt: this machine's sources, keys, proxy and login count, its hooks and pins not") {
  release("Origin: Test\n");
  upstream.require_login("ann:secret");
  const fs::path head = machine(
      "deb http://debs.example/debian trixie main\ndeb-src http://debs.example/debian trixie "
      "main\n",
      fmt::format(
          "Acquire::http::Proxy::debs.example \"{}\";\nAPT::Update::Pre-Invoke {{ \"false\"; }};",
          upstream.url()));
  write_file(head / "etc/apt/trusted.gpg.d/ours.asc", read_file(project.file("key.asc")));
  write_file(head / "etc/apt/auth.conf", "machine http://debs.example login ann password secret\n");
  write_file(head / "etc/apt/preferences", "Package: lib\nPin: version *\nPin-Priority: -1\n");
  Upstream dead;
  dead.go_down();
  write_file(head / "etc/apt/sources.list.d/vendor.sources",
             "# theirs\nTypes: deb\nURIs: " + dead.url() +
                 " s3://debs.example\nSuites: any\nComponents: main\n");
  project.set("APT_CONFIG", head / "apt.conf");
  project.request.apt_sources.clear();
  project.request.target.os = this_os();

  CHECK(bundle({"app"}) == closure);
  CHECK_THAT(project.warnings.text,
             ContainsSubstring("vendor.sources:2: cannot download") && ContainsSubstring("s3://"));
  project.check_out_afresh();
  CHECK(project.bundle_locked().manifest.fallbacks.at(0).upstream == "http://debs.example/debian/");
  CHECK(!contains(project.lock(), "secret"));
}

TEST_CASE_METHOD(Apt, "apt: a vendor's source may have $(ARCH), and lie in a bucket") {
  lists.clear();
  root = upstream.folder() / "vendor/arm64";
  add("toolkit", "1.0");
  const std::string& list = lists["arm64"];
  write_file(root / "Packages", list);
  const std::string release =
      fmt::format("Date: Sat, 01 Jan 2022 00:00:00 UTC\nSHA256:\n {} {} Packages\n",
                  Digest::of(list).hex(), list.size());
  write_file(root / "Release", release);
  write_file(root / "Release.gpg", key.gpg({"--detach-sign", "--armor"}, release));
  upstream.set_hook([](const HttpRequest& request) {
    return request.target.ends_with("/InRelease") ? std::optional{HttpReply{.status = 403}}
                                                  : std::nullopt;
  });
  project.request.target.os = "ubuntu-26.04";
  project.request.apt_sources =
      entries({"deb [signed-by=key.asc] " + upstream.url("/vendor/$(ARCH)") + " /"});
  CHECK(bundle({"toolkit"}) == Strings{"toolkit 1.0"});
  CHECK(project.bundle().manifest.target.glibc == "2.43");
}

TEST_CASE_METHOD(Apt, "apt: a flat, unsigned repository in a folder can stand beside the others") {
  lists.clear();
  root = project.file("our debs");
  add("ours", "1.0", "Depends: lib\n");
  write_file(root / "Packages", lists["arm64"]);
  write_file(project.file("ours.list"), "deb [trusted=yes] file:our%20debs ./\n");
  project.request.apt_sources.push_back({"ours.list"});
  CHECK(bundle({"ours"}) == Strings{"lib 1.0", "ours 1.0"});

  project.check_out_afresh();
  project.bundle_locked();
  const Served served{project.options.output};
  CHECK(served.get("/apt/local/our debs/./Packages") == lists["arm64"]);
  CHECK(served.get("/apt/local/our debs/pool/ours_1.0_arm64.deb"));
}

TEST_CASE_METHOD(Apt,
                 "apt: a repository that is updated in mid-download still gives one whole state") {
  const fs::path in_release = root / "dists/trixie/InRelease";
  const std::string stale = read_file(in_release);
  add("lib", "2.0");
  release();
  upstream.set_hook([&](const HttpRequest&) {
    return upstream.requests().size() == 1 ? std::optional{HttpReply{.text = stale}} : std::nullopt;
  });
  CHECK(has(bundle({"app"}), "lib 2.0"));
}

}  // namespace
}  // namespace airgap::test
