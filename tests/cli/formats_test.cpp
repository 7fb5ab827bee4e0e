// tests/formats/1 holds what format 1 wrote. It is never made anew: every release must open it.
#include <unistd.h>

#include "core/json.hpp"
#include "tests/cli/site.hpp"

namespace airgap::test {
namespace {

struct OldSite : Site {
  OldSite() {
    fs::remove_all(root);
    fs::remove_all(dir / "data");
    fs::copy(source_dir() / "tests/formats/1", dir.path(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  Json result_of(Strings arguments) const {
    arguments.emplace_back("--json");
    const Outcome outcome = sky(arguments);
    INFO(outcome.err);
    REQUIRE(outcome.ok());
    return Json::parse(outcome.out);
  }
  void unpack(const char* archive, const fs::path& into) const {
    fs::create_directories(into);
    REQUIRE(run({.argv = {"tar", "-xf", dir / archive, "-C", into}}).ok());
  }
};

}  // namespace

TEST_CASE_METHOD(OldSite,
                 "format 1: its bundles open, and its config and lock give the same content") {
  const Json whole = result_of({"verify", "airgap.bundle"});
  CHECK(whole["trusted"] == true);
  for (const char* other : {"split.bundle", "delta.bundle"})
    CHECK(result_of({"verify", other})["id"] == whole["id"]);
  const Json listed = result_of({"inspect", "airgap.bundle"})["artifacts"];
  CHECK(listed.size() >= 3);
  fs::remove(dir / "airgap.bundle");
  CHECK(result_of({"bundle", "--locked"})["artifacts"] == listed);
}

TEST_CASE_METHOD(OldSite,
                 "format 1: a node takes an update, and is rolled back to its first state") {
  if (::geteuid() != 0) SKIP("the node's files belong to root");
  unpack("node.tar.gz", root);
  unpack("bare.tar.gz", dir / "bare");
  const auto old = snapshot_of(root);
  CHECK(result_of({"node", "setup", "--root", root, "--bundle",
                   "delta.bundle"})["nodes"][0]["content"]["files"] > 0);
  REQUIRE(node({"rollback"}).ok());
  CHECK(snapshot_of(root) == old);
  REQUIRE(node({"rollback"}).ok());
  CHECK(snapshot_of(root) == snapshot_of(dir / "bare"));
}

TEST_CASE_METHOD(OldSite, "a newer list of parts is refused, with the advice to upgrade") {
  write_file(dir / "split.bundle",
             replace_all(read_file(dir / "split.bundle"), "\"format\":1", "\"format\":2"));
  CHECK_THAT(sky({"verify", "split.bundle"}).err,
             ContainsSubstring("format-too-new") && ContainsSubstring("upgrade"));
}

}  // namespace airgap::test
