#include <catch2/generators/catch_generators.hpp>

#include "tests/rack/fake_rack.hpp"

namespace airgap::test {
namespace {

// What a blade is asked during `command`, when all goes well.
Strings requests_during(const std::function<void(FakeRack&)>& command, FakeRack& rack) {
  rack.blade(0).asked.clear();
  command(rack);
  Strings names;
  for (const auto& name : rack.blade(0).asked) add_once(names, name);
  return names;
}

}  // namespace

TEST_CASE("setup: a blade that dies, hangs or lies at any request fails alone", "[slow]") {
  const Mishap mishap =
      GENERATE(Mishap::DiesBefore, Mishap::DiesAfter, Mishap::Hangs, Mishap::Lies);
  FakeRack sound;
  const Strings requests = requests_during([](FakeRack& rack) { rack.set_up("A"); }, sound);
  REQUIRE(has(requests, Apply::kName));
  for (const auto& request : requests) {
    CAPTURE(request, mishap);
    FakeRack rack;
    const auto original = rack.blade(0).snapshot();
    rack.blade(0).suffer(mishap, request);  // The first of the relay's chain.
    const Reports reports = rack.set_up("A");
    REQUIRE(failed_hosts(reports) == Strings{"blade0"});
    CHECK(reports[0].error.value_or(Error{Code::Internal, "", ""}).code != Code::Internal);
    CHECK(Strings{rack.version_on(1), rack.version_on(2)} == Strings{"A", "A"});
    CHECK((rack.blade(0).snapshot() == original || rack.version_on(0) == "A"));

    rack.blade(0).recover();
    CHECK(failed_hosts(rack.set_up("A")).empty());
    CHECK(rack.blade(0).snapshot() == sound.blade(0).snapshot());
  }
}

TEST_CASE("status and rollback: such a blade fails alone there too") {
  const Mishap mishap = GENERATE(Mishap::DiesBefore, Mishap::Hangs, Mishap::Lies);
  FakeRack rack;
  rack.set_up("A");
  const auto status = [](FakeRack& on) {
    return read_status(on.fleet, {on.wishes, &on.bundle("A"), true, true}, on.progress);
  };
  const Strings requests = requests_during(status, rack);
  REQUIRE(has(requests, RemoveDamagedBlobs::kName));
  for (const auto& request : requests) {
    CAPTURE(request, mishap);
    rack.blade(0).suffer(mishap, request);
    CHECK(failed_hosts(status(rack)) == Strings{"blade0"});
  }
  rack.blade(0).suffer(mishap, RollBack::kName);
  CHECK(failed_hosts(rack.roll_back()) == Strings{"blade0"});
  CHECK(Strings{rack.version_on(0), rack.version_on(1)} == Strings{"A", ""});
}

TEST_CASE("delta: a blade that fails to lend is passed over") {
  const Mishap mishap = GENERATE(Mishap::DiesBefore, Mishap::Hangs, Mishap::Lies);
  const std::string request = GENERATE(FindBlobs::kName, LendBytes::kName);
  CAPTURE(request, mishap);
  FakeRack rack;
  rack.fleet.selected = {true, true, false};
  rack.set_up("A");
  rack.fleet.selected = {false, false, true};
  rack.blade(0).suffer(mishap, request);
  if (request == LendBytes::kName) {
    rack.fleet.selected = {true, true, true};
    rack.fleet.relay_port = 0;
  }
  CHECK(failed_hosts(rack.set_up(rack.delta("B"))).empty());
  CHECK(has(rack.blade(0).asked, request));
  CHECK(rack.version_on(2) == "B");
}

TEST_CASE_METHOD(FakeRack, "setup: a blade that takes no new login is put back") {
  const auto original = blade(1).snapshot();
  blade(1).takes_new_logins = false;
  CHECK(failed_hosts(set_up("A")) == Strings{"blade1"});
  CHECK(blade(1).snapshot() == original);
}

TEST_CASE_METHOD(FakeRack, "setup: a machine that is listed twice is named, and nothing changes") {
  fleet.nodes.push_back({blade(1).address});
  fleet.selected.push_back(true);
  const Error error = error_from([&] { set_up("A"); });
  CHECK(error.code == Code::Config);
  CHECK(error.cause == "these are one machine: blade1 and 127.0.0.11");
  CHECK(version_on(0).empty());
}

}  // namespace airgap::test
