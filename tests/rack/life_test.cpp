#include "settings/paths.hpp"
#include "tests/rack/fake_rack.hpp"

namespace airgap::test {

TEST_CASE_METHOD(FakeRack, "rollback: with a node off, the others do not lose an earlier setup") {
  fleet.selected = {true, true, false};
  set_up("A");
  fleet.selected = {true, true, true};
  set_up("A");
  blade(2).is_on = false;
  const Reports refused = roll_back();
  CHECK(last_plan.silent_hosts == Strings{"blade2"});
  CHECK(failed_hosts(refused).size() == 3);
  CHECK(Strings{version_on(0), version_on(1)} == Strings{"A", "A"});

  blade(2).is_on = true;
  CHECK(failed_hosts(roll_back()).empty());
  CHECK(last_plan.hosts == Strings{"blade2"});
  CHECK(Strings{version_on(0), version_on(1), version_on(2)} == Strings{"A", "A", ""});
}

TEST_CASE("rollback: a bundle that came back has its models, also past one that is gone") {
  FakeRack rack{1};
  for (const char* version : {"A", "B", "C", "A"}) rack.set_up(version);
  rack.roll_back();
  CHECK(rack.version_on(0) == "C");
  CHECK(failed_hosts(rack.roll_back()).size() == 1);
  CHECK_THAT(join(rack.roll_back({.without_bundle = true}).at(0).notes, "\n"),
             ContainsSubstring("no bundle"));
  rack.roll_back();
  CHECK(rack.version_on(0) == "A");
}

TEST_CASE("store: one that is left is freed, and a rollback fills it again") {
  FakeRack rack{1};
  rack.set_up("A");
  rack.wishes.store_dir = "/data/store";
  CHECK(rack.set_up("B").at(0).dropped_bytes > 100000);
  CHECK_FALSE(rack.has_blobs_in(0, kStateDir));

  CHECK(failed_hosts(rack.roll_back()).empty());
  CHECK(rack.version_on(0) == "A");
  CHECK_FALSE(rack.has_blobs_in(0, "/data/store"));
}

TEST_CASE("store: remove finds one that no setup in the journal names") {
  FakeRack rack{1};
  rack.wishes.store_dir = "/data/store";
  rack.set_up("A");
  rack.roll_back();
  REQUIRE(rack.has_blobs_in(0, "/data/store"));
  remove_from_nodes(rack.fleet, {}, {}, rack.progress);
  CHECK_FALSE(rack.has_blobs_in(0, "/data/store"));
  CHECK_FALSE(rack.blade(0).tree().exists(kStateDir));
}

TEST_CASE("store: a second name for the same folder frees nothing") {
  FakeRack rack{1};
  rack.set_up("A");
  fs::create_symlink(kStateDir, rack.blade(0).tree().locate("/store"));
  rack.wishes.store_dir = "/store";
  CHECK(failed_hosts(rack.set_up("A")).empty());
  CHECK(rack.version_on(0) == "A");
}

TEST_CASE_METHOD(FakeRack, "status: a blade that was off during a delta has drifted") {
  set_up("A");
  blade(2).is_on = false;
  set_up(delta("B"));
  blade(2).is_on = true;
  Assignment assignment{wishes, &bundle("A"), true};
  assignment.bundle_time_ms = 1;
  const Reports reports = read_status(fleet, assignment, progress);
  CHECK(failed_hosts(reports).empty());
  CHECK(std::vector{reports[0].differs(), reports[1].differs(), reports[2].differs()} ==
        std::vector{false, false, true});
}

TEST_CASE("status: a node that was taken back to an old bundle has drifted") {
  FakeRack rack{1};
  for (const char* version : {"A", "B", "A"}) rack.set_up(version);
  Assignment assignment{rack.wishes, &rack.bundle("B"), true};
  assignment.bundle_time_ms = 1;
  CHECK(read_status(rack.fleet, assignment, rack.progress).at(0).differs());
  CHECK(rack.set_up("B").at(0).notes.empty());
}

TEST_CASE("rollback: a setup that came while the operator was asked is not undone") {
  FakeRack rack{1};
  rack.set_up("A");
  const auto meanwhile = [&](const RollbackPlan&) {
    return failed_hosts(rack.set_up("B")).empty();
  };
  CHECK(failed_hosts(roll_back_nodes(rack.fleet, {}, meanwhile, rack.progress)).size() == 1);
  CHECK(rack.version_on(0) == "B");
}

TEST_CASE("store: once it is freed, its folder is the operator's again") {
  FakeRack rack{1};
  for (const char* store : {"/first", "/second"}) {
    rack.wishes.store_dir = store;
    rack.set_up("A");
  }
  Store theirs{rack.blade(0).tree().locate("/first")};
  const Blob blob = theirs.add_bytes("theirs");
  rack.set_up("B");
  CHECK(theirs.has(blob));
}

TEST_CASE("status: a log of misses that is full is said to be") {
  FakeRack rack{1};
  rack.set_up("A");
  write_file(rack.blade(0).tree().locate(kMissLogPath), "{\"full\":true}\n");
  const Reports reports = read_status(rack.fleet, {rack.wishes, &rack.bundle("A")}, rack.progress);
  CHECK(has(reports.at(0).notes, kLostMissesNote));
}

}  // namespace airgap::test
