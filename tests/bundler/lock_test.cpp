#include "bundler/lock.hpp"

#include <algorithm>

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

struct Locked {
  Locked() {
    index.add({"app", "1.0", {"lib<2"}});
    index.add({"lib", "1.0"});
    index.add({"other", "1.0"});
    project.request.pip = entries({"--index-url " + index.url("/simple"), "lib", "app", "other"});
    project.request.target.python = "3.10";
    first = project.bundle();
    index.add({"app", "2.0", {"lib>=2"}});
    index.add({"lib", "2.0"});
    index.add({"other", "2.0"});
  }

  static Strings moved(const BundleResult& result) {
    Strings lines;
    for (const auto& change : result.pin_changes) {
      lines.push_back(change.name + " " + change.old_version + ">" + change.new_version);
    }
    return lines;
  }
  fs::path cached(const std::string& name) const {
    const auto artifact = std::ranges::find(first.manifest.artifacts, name, &Artifact::name);
    return project.options.cache_dir / "blobs/sha256" / artifact->blob.digest.hex();
  }

  Project project;
  PythonIndex index;
  BundleResult first;
};

TEST_CASE_METHOD(Locked, "lock: an unchanged request needs no resolver and no network") {
  const Digest before = project.bundle_hash();
  const std::size_t requests = index.requests().size();
  project.options.tools_dir = project.scratch("nowhere");
  std::swap(project.request.pip[1], project.request.pip[3]);
  fs::remove(project.options.output);
  CHECK(!project.bundle().lock_written);
  CHECK(project.bundle_hash() == before);
  CHECK(index.requests().size() == requests);
}

TEST_CASE_METHOD(Locked, "lock: --locked gives the same bytes from an empty cache, anywhere") {
  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  project.request.target = {};
  CHECK(project.bundle_locked().downloaded_bytes > 0);
  CHECK(project.bundle_hash() == before);
}

TEST_CASE_METHOD(Locked, "lock: a new entry leaves the other pins where they are") {
  index.add({"extra", "1.0", {"lib"}});
  project.request.pip.push_back({"extra"});
  CHECK(moved(project.bundle()) == Strings{"extra >1.0"});
}

TEST_CASE_METHOD(Locked, "lock: --update moves what is named and what that forces, or all") {
  SECTION("one") { CHECK(moved(project.update({"Other"})) == Strings{"other 1.0>2.0"}); }
  SECTION("one that forces another") {
    CHECK(moved(project.update({"app"})) == Strings{"app 1.0>2.0", "lib 1.0>2.0"});
  }
  SECTION("all") { CHECK(moved(project.update({})).size() == 3); }
  SECTION("a misspelt one") {
    const Error error = error_from([&] { project.update({"ohter"}); });
    CHECK(error.code == Code::Usage);
    CHECK_THAT(error.remedy, ContainsSubstring("'other'"));
  }
}

TEST_CASE_METHOD(Locked, "lock: --locked says what differs from the lock") {
  std::string expected;
  SECTION("an entry") {
    project.request.pip.back().text = "other>=2";
    expected = "pip: 'other>=2' is new\n  pip: 'other' is gone";
  }
  SECTION("a whole list") {
    project.request.pip.clear();
    expected = "pip: 'app' is gone";
  }
  SECTION("the target") {
    project.request.target.python = "3.12";
    expected = "target.python is '3.12', but was '3.10'";
  }
  SECTION("no lock") {
    fs::remove(project.options.lock_file);
    expected = "is not there";
  }
  const Error error = project.failure_locked();
  CHECK(error.code == Code::LockOutdated);
  CHECK_THAT(error.cause, ContainsSubstring(expected));
}

TEST_CASE_METHOD(Locked, "lock: a failure leaves the lock and the bundle as they were") {
  const std::string lock = project.lock();
  const Digest bundle = project.bundle_hash();
  fs::remove(index.folder() / "files/other-2.0-py3-none-any.whl");
  error_from([&] { project.update({}); });
  CHECK(project.lock() == lock);
  CHECK(project.bundle_hash() == bundle);
  CHECK(std::distance(fs::directory_iterator{project.request.base_dir}, {}) == 2);
}

TEST_CASE_METHOD(Locked, "lock: a pin that the upstream dropped is in an earlier bundle, or lost") {
  const Digest before = project.bundle_hash();
  fs::copy_file(project.options.output, project.scratch("earlier.bundle"));
  project.check_out_afresh();
  fs::remove(index.folder() / "files/lib-1.0-py3-none-any.whl");
  const Error error = project.failure();
  CHECK(error.code == Code::PinLost);
  CHECK_THAT(error.cause, ContainsSubstring("pip lib 1.0"));

  project.options.reuse = {project.scratch("earlier.bundle")};
  CHECK(project.bundle().downloaded_bytes == 0);
  CHECK(project.bundle_hash() == before);
}

TEST_CASE_METHOD(Locked, "lock: damage in the cache or in the earlier bundle is made good") {
  write_file(index.folder() / "data", "the right bytes");
  project.request.files = entries({index.url("/data")});
  first = project.bundle();
  const Digest before = project.bundle_hash();
  write_file(cached("data"), "the wrong bytes");
  write_file(cached("lib"), noise(fs::file_size(cached("lib"))));
  fs::resize_file(cached("app"), 10);
  write_file(project.options.output,
             replace_all(read_file(project.options.output), "the right bytes", "the other bytes"));
  CHECK(project.bundle().downloaded_bytes == 15);
  CHECK(project.bundle_hash() == before);
}

TEST_CASE("lock: a damaged one is refused with its line, and a newer one as too new") {
  Lock lock;
  lock.environments["blades"] = {
      {"debian-12", "x86_64"},
      {{"files",
        {.question = {{"say \"a\\b\"\t"}},
         .pins = {{ArtifactKind::File, "é", "", {Digest::of(""), 0}}}}}}};
  const std::string text = lock.serialize();
  CHECK(Lock::parse(replace_all(text, "\n", "\r\n"), "airgap.lock").serialize() == text);

  const auto refusal = [&](std::string_view from, std::string_view to) {
    return describe(error_from([&] { Lock::parse(replace_all(text, from, to), "airgap.lock"); }));
  };
  CHECK_THAT(refusal("format = 1", "format = 2"), ContainsSubstring("format-too-new"));
  CHECK_THAT(refusal("arch =", "<<<<<<< HEAD\narch ="),
             ContainsSubstring("[lock-invalid]: airgap.lock:6: "));
  CHECK_THAT(refusal("sha256 = \"e", "sha256 = \"x"),
             ContainsSubstring("[lock-invalid]: airgap.lock:16: "));
  CHECK_THAT(refusal("size = 0", "size = \"0\""), ContainsSubstring("airgap.lock:17: "));
  CHECK_THAT(refusal("[end]\npins = 1\n", ""), ContainsSubstring("lock-invalid"));
}

TEST_CASE("target: what is left out comes from this machine or the OS, and nonsense is refused") {
  Project project;
  project.request.target_origin = {"airgap.yaml", 2};
  CHECK(project.bundle().manifest.target.os == this_os());
  project.request.target = {"ubuntu-24.04", "arm64"};
  CHECK(project.bundle().manifest.target == Target{"ubuntu-24.04", "aarch64", "", "2.39"});
  project.request.target = {};
  CHECK(project.bundle_locked().manifest.target.arch == "aarch64");

  project.request.pip = entries({"lib"});
  for (const auto& [target, key] : {std::pair{Target{.os = "plan-9"}, "target.glibc"},
                                    {Target{.arch = "sparc"}, "target.arch"},
                                    {Target{.python = "three"}, "target.python"},
                                    {Target{.glibc = "2"}, "target.glibc"}}) {
    project.request.target = target;
    CHECK_THAT(describe(project.failure()),
               ContainsSubstring("[config]: airgap.yaml:2: ") && ContainsSubstring(key));
  }
}

}  // namespace
}  // namespace airgap::test
