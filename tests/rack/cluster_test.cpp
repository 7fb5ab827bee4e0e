#include "node-setup/cluster/cluster.hpp"

#include "tests/rack/fake_rack.hpp"

namespace airgap::test {
namespace {

Json listed_node(const std::string& name, const std::string& address, bool is_ready) {
  Json node;
  node["metadata"]["name"] = name;
  node["spec"]["podCIDR"] = "10.244.0.0/24";
  node["status"]["nodeInfo"]["kubeletVersion"] = "v1.34.3";
  node["status"]["addresses"][0] = {{"type", "InternalIP"}, {"address", address}};
  node["status"]["conditions"][0] = {{"type", "Ready"}, {"status", is_ready ? "True" : "False"}};
  return node;
}

// All its nodes have joined, and blade0 is the head.
struct JoinedRack : FakeRack {
  JoinedRack() {
    spec.version = "1.34.3";
    kubernetes = {.version = spec.version, .cluster_configuration = image_configuration(spec)};
    wishes.head = blade(0).address;
    set_up("A");
    for (std::size_t i = 0; i < 3; ++i) {
      blade(i).greeting.cluster = {.member = true, .built_by_us = true};
      blade(i).script<PrepareMember>([](const auto&) { return 0; });
      blade(i).script<NameAccelerator>([](const auto&) { return ""; });
    }
    blade(0).greeting.cluster.kubectl = {"kubectl"};
    blade(0).script<RunProgram>([this](const RunProgram& asked) { return kubectl(asked.argv); });
  }

  Outcome kubectl(const Strings& argv) {
    if (has(argv, "wait")) return {has(argv, not_ready) || has(argv, "node/" + not_ready) ? 1 : 0};
    if (has(argv, "config")) return {0, "the kubeconfig"};
    Json items;
    for (std::size_t i = 0; i < 3; ++i) {
      const std::string& name = blade(i).greeting.hostname;
      items.push_back(listed_node(name, blade(i).address, name != not_ready));
    }
    return {0, dump({{"items", items}})};
  }

  ClusterSpec spec;
  std::string not_ready = "none";
};

}  // namespace

TEST_CASE_METHOD(JoinedRack, "cluster up: a node that fails late fails alone") {
  Strings failing{"blade2"};
  SECTION("none does") { failing = {}; }
  SECTION("it dies") { blade(2).suffer(Mishap::DiesBefore, NameAccelerator::kName); }
  SECTION("it hangs") { blade(2).suffer(Mishap::Hangs, PrepareMember::kName); }
  SECTION("it never becomes Ready") { not_ready = "blade2"; }
  SECTION("CoreDNS never does") {
    not_ready = "deployment/coredns";
    failing = {"blade0"};
  }
  const ClusterOutcome outcome = bring_cluster_up(fleet, {wishes, &bundle("A")}, spec, progress);
  CHECK(failed_hosts(outcome.reports) == failing);
  CHECK(outcome.kubeconfig == "the kubeconfig");
}

TEST_CASE_METHOD(FakeRack, "cluster status: the head's kubectl counts only for these nodes") {
  const TempDir programs{own_executable().parent_path()};
  const ScopedVariable path{"PATH", programs.path()};
  const auto point_kubectl_at = [&](const std::string& address) {
    const Json list{{"items", Json::array({listed_node("other", address, true)})}};
    write_atomically(programs / "kubectl", "#!/bin/sh\necho '" + dump(list) + "'\n", 0755);
  };
  point_kubectl_at(blade(1).address);
  CHECK(read_cluster(fleet, progress).size() == 1);

  point_kubectl_at("192.0.2.1");
  const auto refusal = [&] { return error_from([&] { read_cluster(fleet, progress); }); };
  CHECK_THAT(refusal().cause, ContainsSubstring("none is in the cluster"));
  for (std::size_t i = 0; i < 3; ++i) blade(i).is_on = false;
  CHECK(refusal().code == Code::Unreachable);
  CHECK_THAT(refusal().cause, ContainsSubstring("blade0") && ContainsSubstring("blade2"));
}

}  // namespace airgap::test
