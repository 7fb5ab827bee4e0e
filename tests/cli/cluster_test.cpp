#include "cli/commands/kubeconfig.hpp"
#include "cli/config/config.hpp"
#include "cli/terminal/cluster_output.hpp"
#include "core/json.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

Config with_kubernetes(const std::string& keys) {
  return Config::parse(
      "head: 10.0.0.1\nnodes: [10.0.0.11]\nkubernetes:\n  version: v1.34.3\n" + keys,
      "airgap.yaml");
}

}  // namespace

TEST_CASE("cluster: patches keep their types, and cannot take the private address away") {
  const Config config = with_kubernetes(R"(
  patches:
    cluster: {apiServer: {extraArgs: [{name: v, value: "2"}]}, etcd: {local: {imageTag: 3.5.16}}}
    kubelet: {maxPods: 30, failSwapOn: false}
)");
  const ClusterSpec spec = config.cluster.value_or(ClusterSpec{});
  const std::string text = init_configuration(spec, {"head", "10.0.0.1"}, false);
  const Json documents = Json::parse("[" + replace_all(text, "\n---\n", ",") + "]");
  CHECK(documents[0]["localAPIEndpoint"]["advertiseAddress"] == "10.0.0.1");
  CHECK(!documents[0]["nodeRegistration"].contains("taints"));
  CHECK(dump(documents[1]["apiServer"]["extraArgs"]) ==
        R"([{"name":"v","value":"2"},{"name":"bind-address","value":"10.0.0.1"}])");
  CHECK_THAT(dump(documents[0]["nodeRegistration"]["kubeletExtraArgs"]),
             ContainsSubstring(R"({"name":"node-ip","value":"10.0.0.1"})"));
  CHECK(documents[1]["certificateValidityPeriod"] == "87600h");
  CHECK(documents[2]["maxPods"] == 30);
  CHECK(spec.allows_swap());
  CHECK_THAT(image_configuration(spec),
             ContainsSubstring("\"3.5.16\"") && !ContainsSubstring("apiServer"));
}

TEST_CASE("cluster: a head that is not listed is a node all the same") {
  const Config config = with_kubernetes("");
  REQUIRE(config.nodes.size() == 2);
  CHECK((config.nodes[0].host == "10.0.0.1" && config.nodes[0].implied));
}

TEST_CASE("cluster: ranges that overlap, or are too small, are refused") {
  const auto refusal = [](const char* keys) {
    return error_from([&] { with_kubernetes(keys); }).cause;
  };
  CHECK_THAT(refusal("  pod_cidr: 10.100.0.0/16"),
             ContainsSubstring("airgap.yaml:3:") && ContainsSubstring("overlaps the services'"));
  CHECK_THAT(refusal("  service_cidr: 10.0.0.0/20"),
             ContainsSubstring("overlaps the network of 10.0.0.1"));
  CHECK_THAT(refusal("  pod_cidr: 10.9.0.0/24"), ContainsSubstring("no /24 for each of 2 nodes"));
  CHECK(error_from([] { ClusterSpec{}.check_ranges({"10.0.0.1/8"}, 1); }).code == Code::Config);
}

TEST_CASE("cluster: with no DNS server, CoreDNS forwards nothing") {
  CHECK(without_dns_forwarding(
            "a\n  forward . /etc/resolv.conf {\n     max_concurrent 1000\n  }\n  cache {\n  }\n") ==
        "a\n  cache {\n  }\n");
}

TEST_CASE("cluster: a driver's name for a GPU becomes SkyPilot's") {
  CHECK(accelerator_label("Tesla T4") == "t4");
  CHECK(accelerator_label("NVIDIA A100-SXM4-80GB") == "a100-80gb");
  CHECK(accelerator_label("NVIDIA A100-PCIE-40GB") == "a100");
  CHECK(accelerator_label("NVIDIA H100 80GB HBM3") == "h100");
  CHECK(accelerator_label("NVIDIA GeForce RTX 3080 Ti") == "rtx3080ti");
  CHECK(accelerator_label("").empty());
}

TEST_CASE("cluster: accelerators are counted per node and in total") {
  Json items;
  for (const auto& [type, count] :
       {std::pair{"t4", "1"}, {"t4", "1"}, {"l4", "2"}, {"l4", "4"}, {"", "0"}}) {
    items.push_back({{"metadata", {{"labels", {{kAcceleratorLabel, type}}}}},
                     {"status", {{"allocatable", {{"nvidia.com/gpu", count}}}}}});
  }
  CHECK(accelerator_summary(nodes_in({{"items", items}})) ==
        Strings{"l4: 2 to 4 per node, 6 in total, on 2 nodes",
                "t4: 1 per node, 2 in total, on 2 nodes"});
}

TEST_CASE("kubeconfig: nothing that the user wrote is lost") {
  const TempDir kube;
  const std::string ours = "certificate-authority-data: AAAA\n";
  CHECK(install_kubeconfig(kube.path(), ours));
  write_file(kube / "config", ours + "their context\n");
  install_kubeconfig(kube.path(), ours);
  CHECK(read_file(kube / "config") == ours + "their context\n");
  remove_kubeconfig(kube.path());
  CHECK(read_file(kube / "sky-airgap.conf.old") == ours + "their context\n");

  write_file(kube / "config", "theirs");
  CHECK(!install_kubeconfig(kube.path(), ours));
  remove_kubeconfig(kube.path());
  CHECK(read_file(kube / "config") == "theirs");
}

}  // namespace airgap::test
