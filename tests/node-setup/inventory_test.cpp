#include "node-setup/inventory.hpp"

#include "node-setup/setup/topology.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

TEST_CASE("inventory: a range names each of its hosts") {
  CHECK(expand_hosts("10.0.0.[9-11]") == Strings{"10.0.0.9", "10.0.0.10", "10.0.0.11"});
  CHECK(expand_hosts("b[09-10,12].lan") == Strings{"b09.lan", "b10.lan", "b12.lan"});
  CHECK(expand_hosts("r[1-2]b[1-2]") == Strings{"r1b1", "r1b2", "r2b1", "r2b2"});
  CHECK(expand_hosts("fd00::[1-2]") == Strings{"fd00::1", "fd00::2"});
}

TEST_CASE("inventory: a pattern that cannot be meant is refused") {
  for (const char* pattern : {"10.0.0.[14-11]", "10.0.0.[250-256]", "b[1-", "b[a-c]", "b 1", "-b",
                              "b;ls", "b[0-18446744073709551615]", "r[1-99]b[1-99]"}) {
    CAPTURE(pattern);
    CHECK(error_from([&] { expand_hosts(pattern); }).code == Code::Config);
  }
}

TEST_CASE("inventory: --limit takes patterns, and refuses a host that is no node") {
  const std::vector<Node> nodes{{"b1"}, {"b2"}, {"b3"}, {"gpu", 22}, {"gpu", 2222}};
  CHECK(select_nodes(nodes, "b[1,3], gpu:2222") ==
        std::vector<bool>{true, false, true, false, true});
  CHECK(error_from([&] { select_nodes(nodes, "b[3-4]"); }).code == Code::Usage);
}

TEST_CASE("topology: a mirror never gets the head's production address") {
  const FoundNode head{"head", "192.0.2.10",
                       Greeting{"head", "us", {"192.0.2.10/24", "10.0.0.1/24"}}};
  CHECK(place(head, "10.0.0.1", "another").is_head);
  CHECK(place(head, "10.0.0.1", "another").address == "10.0.0.1");
  CHECK(place(head, "", "us").is_head);
  CHECK(place(head, "", "us").address.empty());
}

TEST_CASE("topology: a blade's address is the one beside the head's") {
  const FoundNode blade{"b1", "192.0.2.11",
                        Greeting{"b1", "b1", {"192.0.2.11/24", "10.0.0.11/24"}}};
  CHECK_FALSE(place(blade, "10.0.0.1", "us").is_head);
  CHECK(place(blade, "10.0.0.1", "us").address == "10.0.0.11");
  CHECK(place(blade, "", "us").address == "192.0.2.11");
}

TEST_CASE("topology: clones do not pass their one name on") {
  const auto peers =
      peers_of({{"10.0.0.11", "10.0.0.11", Greeting{"ubuntu", "a", {"10.0.0.11/24"}}},
                {"gpu", "10.0.0.12", Greeting{"ubuntu", "b", {"10.0.0.12/24"}}},
                {"10.0.0.13", "10.0.0.13", Greeting{"b3.lan", "c", {"10.0.0.13/24"}}}},
               "", "us");
  CHECK(peers.at(0).names.empty());
  CHECK(peers.at(1).names == Strings{"gpu"});
  CHECK(peers.at(2).names == Strings{"b3.lan", "b3"});
}

}  // namespace airgap::test
