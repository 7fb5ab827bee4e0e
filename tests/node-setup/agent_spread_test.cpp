#include "node-setup/link/agent_spread.hpp"

#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

struct SpreadingRack {
  std::string next_source(const Digest& of) {
    const AgentSpread::Source source = spread.take(of);
    return source ? source->host : "the head";
  }

  const Digest file = Digest::of("x86_64"), other_file = Digest::of("aarch64");
  const Endpoint first{"192.0.2.1", 7481};
  const std::chrono::milliseconds quick{100};
  AgentSpread spread{7481};
};

}  // namespace

TEST_CASE_METHOD(SpreadingRack, "spread: a node that has the agent feeds the next, one at a time") {
  REQUIRE(next_source(file) == "the head");
  CHECK(spread.finish(file, {}, quick));
  spread.add(file, first);
  CHECK(next_source(file) == first.host);
  CHECK(next_source(file) == "the head");
  spread.finish(file, first, quick);
  CHECK(next_source(file) == first.host);
}

TEST_CASE_METHOD(SpreadingRack, "spread: an agent never comes from a node that has another") {
  spread.add(other_file, first);
  CHECK(next_source(file) == "the head");
  CHECK(next_source(other_file) == first.host);
}

TEST_CASE_METHOD(SpreadingRack, "spread: a node that hangs holds up no other, and feeds none") {
  REQUIRE(next_source(file) == "the head");
  CHECK(next_source(file) == "the head");
  CHECK(spread.finish(file, {}, quick));
  CHECK_FALSE(spread.finish(file, {}, 20 * quick));
}

TEST_CASE_METHOD(SpreadingRack, "spread: after one failure between nodes, the head feeds all") {
  spread.add(file, first);
  spread.give_up_on_peers();
  CHECK(next_source(file) == "the head");
  CHECK_FALSE(spread.finish(file, {}, quick));
}

TEST_CASE("spread: with no relay port, no node is asked to listen") {
  AgentSpread spread{0};
  CHECK_FALSE(spread.finish({}, spread.take({}), {}));
}

}  // namespace airgap::test
