#include <unistd.h>

#include "core/process.hpp"
#include "settings/containers/cluster_node.hpp"
#include "tests/settings/fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(Blade, "cluster node: its routes return after a link flap, and after a deletion") {
  if (::geteuid() != 0) SKIP("a network namespace needs root");
  const MemberWishes member{.address = "10.0.0.11",
                            .pod_cidr = "10.244.0.0/16",
                            .service_cidr = "10.96.0.0/12",
                            .routes = {{"10.244.2.0/24", "10.0.0.12"}}};
  apply_changes(plan_cluster_node(facts, member, {"lan"}).changes, Journal{facts.tree}, machine);
  CHECK(facts.active_units.contains(kPodRoutesUnit));
  constexpr const char* kTrial = R"sh(
      ip link add lan up type veth peer name switch
      ip link set switch up
      ip address add 10.0.0.11/24 dev lan
      sh "$0" watch 2>/dev/null &
      await() { until [ "$(ip route show proto 177 | wc -l)" = 2 ]; do sleep 0.1; done; echo "$1"; }
      await first
      ip link set lan down; ip link set lan up; await flap
      ip route del 10.244.2.0/24; await deletion)sh";
  const Outcome outcome = run({.argv = {"unshare", "--net", "--pid", "--kill-child", "sh", "-ec",
                                        kTrial, root / "etc/sky-airgap/network.sh"},
                               .timeout = std::chrono::seconds{60}});
  CHECK(outcome.out + outcome.err == "first\nflap\ndeletion\n");
}

}  // namespace airgap::test
