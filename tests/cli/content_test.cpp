#include <fcntl.h>
#include <sys/mman.h>

#include "core/json.hpp"
#include "settings/engine/journal.hpp"
#include "tests/cli/site.hpp"

namespace airgap::test {
namespace {

struct SiteWithVersions : Site {
  void bundle_version(const std::string& text, Strings options = {}) const {
    write_file(dir / "data/vocab.txt", text);
    configure("bundle: {files: [data]}\n");
    options.insert(options.begin(), "bundle");
    const Outcome outcome = sky(options);
    INFO(outcome.err);
    REQUIRE(outcome.ok());
  }
  Json set_up(Strings options = {}) const {
    options.insert(options.begin(), {"setup", "--json"});
    const Outcome outcome = node(options);
    INFO(outcome.err);
    REQUIRE(outcome.ok());
    return Json::parse(outcome.out)["nodes"][0]["content"];
  }
  Json install_version(const std::string& text) const {
    bundle_version(text);
    return set_up();
  }
  bool stores(const std::string& text) const {
    return fs::exists(state / "blobs/sha256" / Digest::of(text).hex());
  }

  fs::path state = root / "var/lib/sky-airgap";
};

}  // namespace

TEST_CASE_METHOD(SiteWithVersions, "content: a node keeps two bundles, whatever else is changed") {
  const auto original = snapshot_of(root);
  write_file(dir / "data/constant.txt", "constant");
  install_version("one");
  CHECK(install_version("two")["dropped"] == 0);
  configure("  fuse: true\nbundle: {files: [data]}\n");
  CHECK(set_up()["dropped"] == 0);
  CHECK(stores("one"));

  CHECK(install_version("three")["dropped"] > 3);
  CHECK_FALSE(stores("one"));
  CHECK((stores("two") && stores("three") && stores("constant")));

  REQUIRE(node({"rollback"}).ok());
  REQUIRE(node({"rollback"}).ok());
  const auto at_two = snapshot_of(root);
  CHECK_THAT(node({"rollback"}).err, ContainsSubstring("error[bundle-incomplete]"));
  CHECK(snapshot_of(root) == at_two);
  CHECK(node({"rollback", "--without-bundle"}).ok());
  CHECK(node({"rollback"}).ok());
  CHECK(snapshot_of(root) == original);
}

TEST_CASE_METHOD(SiteWithVersions, "content: what is in use, or not ours, is never dropped") {
  install_version("one");
  const Strings spared{"runtimes/0123456789ab/lib", "runtimes/mine/lib", "blobs/sha256/README",
                       "shares/202401011200/a", "incoming/a"};
  const Strings dropped{"runtimes/ba9876543210/lib", "shares/ba9876543210/weights"};
  for (const Strings* names : {&spared, &dropped}) {
    for (const auto& name : *names) write_file(state / name, "x");
  }
  Journal journal{Tree{root}};
  journal.begin({{"runtime", ActionChange{{Verb::BuildPythonRuntime, {"/runtimes/0123456789ab"}}}},
                 {"runtime", ActionChange{{Verb::BuildPythonRuntime, {"/runtimes/ba9876543210"}}}},
                 {"shared", ActionChange{{Verb::BuildShare, {"/shares/ba9876543210"}}}}});
  journal.commit();
  const Fd file = open_file(state / spared[0], O_RDONLY);
  void* const mapped = ::mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, file.get(), 0);
  REQUIRE(mapped != MAP_FAILED);
  install_version("two");
  ::munmap(mapped, 1);
  for (const auto& name : spared) CHECK(fs::exists(state / name));
  for (const auto& name : dropped) CHECK_FALSE(fs::exists((state / name).parent_path()));
  CHECK(fs::is_directory(Tree{root}.locate("/var/lib/sky-airgap/shared")));
}

TEST_CASE_METHOD(SiteWithVersions, "content: a delta needs its base, and brings only the rest") {
  write_file(dir / "data/constant.txt", "constant");
  bundle_version("one");
  bundle_version("two", {"--since", "airgap.bundle", "-o", "delta"});
  const auto original = snapshot_of(root);
  for (const Strings& arguments :
       {Strings{"setup", "--bundle", "delta"}, {"setup", "--bundle", "delta", "--dry-run"}}) {
    const Outcome outcome = node(arguments);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("error[bundle-incomplete]") &&
                                ContainsSubstring("constant.txt") && !ContainsSubstring("vocab"));
  }
  CHECK(snapshot_of(root) == original);
  CHECK_FALSE(fs::exists(state));

  set_up();
  CHECK(set_up({"--bundle", "delta"})["from_head"] == 3);
  CHECK(stores("two"));
  CHECK(node({"status", "--bundle", "delta"}).ok());
}

TEST_CASE_METHOD(SiteWithVersions,
                 "content: status --verify finds a flipped byte, and setup mends it") {
  install_version("sound");
  CHECK(node({"status", "--verify"}).ok());
  const fs::path blob = state / "blobs/sha256" / Digest::of("sound").hex();
  write_file(blob, "sounD");
  const Outcome found = node({"status", "--verify", "--json"});
  CHECK(found.status == 1);
  CHECK_THAT(Json::parse(found.out)["nodes"][0]["damaged"].dump(), ContainsSubstring("vocab.txt"));
  CHECK(set_up()["from_head"] == 5);
  CHECK(read_file(blob) == "sound");
  CHECK(node({"status", "--verify"}).ok());
}

TEST_CASE_METHOD(SiteWithVersions, "content: a copy resumes, and what it finds is checked") {
  const std::string text(3000000, 'w');
  write_file(dir / "data/empty", "");
  bundle_version(text);
  const auto sent_after = [&](const std::string& left) {
    fs::remove_all(state / "blobs");
    write_file(state / "blobs/incoming" / Digest::of(text).hex(), left);
    const std::size_t sent = set_up()["from_head"];
    CHECK(Digest::of_file(state / "blobs/sha256" / Digest::of(text).hex()) == Digest::of(text));
    CHECK(stores(""));
    CHECK_FALSE(fs::exists(state / "blobs/incoming"));
    return sent;
  };
  CHECK(sent_after(text.substr(0, 1000000)) == 2000000);
  CHECK(sent_after(text) == 0);
  CHECK(sent_after(std::string(1000000, 'x')) == 5000000);
  CHECK(sent_after(std::string(3000000, 'x')) == 3000000);
  CHECK(sent_after(text + "more") == 3000000);
}

TEST_CASE_METHOD(SiteWithVersions, "content: a delta is no drift, and the way back is said") {
  install_version("one");
  bundle_version("two", {"--since", "airgap.bundle"});
  set_up({"--bundle", "airgap.delta.bundle"});
  const Outcome status = node({"status"});
  CHECK(status.ok());
  CHECK_THAT(status.out, ContainsSubstring("No drift") && ContainsSubstring("has gone on from"));
  CHECK(node({"status", "--bundle", "airgap.bundle"}).status == 1);

  SECTION("other drift is not to be mended with the old bundle") {
    fs::remove(root / "etc/security/limits.d/90-sky-airgap.conf");
    CHECK_THAT(node({"status"}).out, ContainsSubstring("--bundle FILE', with the later bundle"));
    CHECK_THAT(node({"setup"}).out, ContainsSubstring("it goes back from the bundle"));
  }
  SECTION("the old bundle, made anew, is what the operator wants") {
    bundle_version("one");
    const Outcome again = node({"status"});
    CHECK(again.status == 1);
    CHECK_THAT(again.out, ContainsSubstring("setup would take it back"));
  }
}

TEST_CASE_METHOD(SiteWithVersions, "content: a store that the mirror cannot see gets no copy") {
  bundle_version("one");
  fs::create_directories(root / "var/tmp");
  fs::create_symlink("/var/tmp", root / "scratch");
  fs::create_directories(root / "home/ops");
  fs::permissions(root / "home/ops", fs::perms{0750});
  const auto original = snapshot_of(root);
  for (const std::string place : {"/var/tmp/store", "/tmp", "/scratch/store", "/home/ops/store"}) {
    configure("bundle: {files: [data]}\nstore_dir: " + place + "\n");
    CHECK_THAT(node({"setup"}).err, ContainsSubstring("error[setting-refused]") &&
                                        ContainsSubstring("store_dir, " + place));
  }
  CHECK(snapshot_of(root) == original);
}

TEST_CASE_METHOD(SiteWithVersions, "content: doctor judges the named bundle, even a damaged one") {
  write_file(dir / "airgap.yaml",
             "bundle: {skypilot: 0.9.3}\nnodes: [{host: 127.0.0.1, port: 9}]\n");
  write_file(dir / "other.bundle", "not a bundle");
  Command doctor = command({"doctor", "--json", "--bundle", "other.bundle"});
  doctor.environment = {{"HOME", dir.path()}, {"KUBECONFIG", "/dev/null"}};
  const Json found = Json::parse(run(doctor).out);
  CHECK(found["nodes"][0]["error"]["code"] == "unreachable");
  CHECK_THAT(found["skypilot"]["faults"].dump(), ContainsSubstring("other.bundle"));
}

}  // namespace airgap::test
