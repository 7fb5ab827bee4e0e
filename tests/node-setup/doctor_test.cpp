#include "node-setup/doctor/doctor.hpp"

#include "core/json.hpp"
#include "node-setup/doctor/log_reader.hpp"
#include "node-setup/doctor/probe_pods.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

Strings faults_in(std::string_view log) {
  Strings faults;
  for (const auto& found : causes_in_log(log)) faults.push_back(found.fault);
  return faults;
}

// Three nodes whose pods reach each other, but for the pairs in `broken`.
Strings blamed_for(const std::set<std::string>& broken) {
  std::vector<NodeDiagnosis> nodes{{"a"}, {"b"}, {"c"}};
  for (NodeDiagnosis& node : nodes) {
    for (const std::string peer : {"a", "b", "c"}) {
      if (peer == node.host) continue;
      const bool lost = broken.contains(node.host + peer) || broken.contains(peer + node.host);
      node.findings.push_back({.check = Check::Pods,
                               .layer = Layer::Pod,
                               .fault = lost ? "small-mtu" : "",
                               .peer = peer});
    }
  }
  keep_root_causes(nodes);
  Strings blamed;
  for (const NodeDiagnosis& node : nodes) {
    for (const auto& finding : node.findings) {
      if (!finding.fault.empty()) blamed.push_back(node.host + " to " + finding.peer);
    }
  }
  return blamed;
}

}  // namespace

TEST_CASE("log: the fatal cause comes first, wherever a terminal wrapped the line") {
  const std::string prefix = "\x1b[2mI 01-05 08:00:00 provisioner.py:77]\x1b[0m (setup pid=12) ";
  const std::string harmless = prefix + "prlimit: failed to set the NOFILE resource limit\r\n";
  const std::string fatal = "curl: (6) Could not resolve host: wheels.example";
  for (std::size_t cut = 1; cut < fatal.size(); ++cut) {
    for (const std::string& gap : Strings{" ", "\n", "\n" + prefix}) {
      REQUIRE(faults_in(harmless + prefix + fatal.substr(0, cut) + gap + fatal.substr(cut)) ==
              Strings{"pod-no-dns", "nofile"});
    }
  }
  const auto causes = causes_in_log(harmless + fatal);
  CHECK((causes.at(0).fatal && causes.at(0).line == 2));
  CHECK(!causes.at(1).fatal);
}

TEST_CASE("log: only a controller that starts in a cloud is a stray one") {
  CHECK(
      faults_in("Creating a new cluster: 'sky-jobs-controller-1a2b3c4d' [1x GCP(n2-standard-4)]") ==
      Strings{"controller-in-cloud"});
  CHECK(
      faults_in("Creating a new cluster: 'sky-jobs-controller-1a2b3c4d' [1x Kubernetes(4CPU--8GB)]")
          .empty());
  CHECK(faults_in("Creating a new cluster: 'train' [1x AWS(p3.2xlarge)]").empty());
  CHECK(faults_in("").empty());
}

TEST_CASE("doctor: a broken node is blamed, and not those that cannot reach it") {
  CHECK(blamed_for({}).empty());
  CHECK(blamed_for({"ac", "bc"}) == Strings{"c to a, b"});
  CHECK(blamed_for({"bc"}) == Strings{"b to c", "c to b"});
  CHECK(blamed_for({"ab", "ac", "bc"}).size() == 3);
}

TEST_CASE("doctor: a pod's limit is the runtime's fault, and never the login's") {
  const auto layers_left = [](Layer also_low) {
    std::vector<NodeDiagnosis> nodes{{.findings = {judge_limit(also_low, {1024, 4096}, 8192),
                                                   judge_limit(Layer::Pod, {1024, 4096}, 8192)}}};
    keep_root_causes(nodes);
    return nodes[0].findings.size();
  };
  CHECK(layers_left(Layer::Runtime) == 1);
  CHECK(layers_left(Layer::Login) == 2);
}

TEST_CASE("doctor: a pod's no_proxy must cover the whole of each range, in each spelling") {
  const auto swallows = [](const Json& variables) {
    Json env = Json::array();
    for (const auto& [name, value] : variables.items())
      env.push_back({{"name", name}, {"value", value}});
    Json pod{{"metadata", {{"namespace", "n"}, {"name", "p"}}}};
    pod["spec"]["containers"][0]["env"] = env;
    return !pods_with_swallowing_proxy({{"items", Json::array({pod})}}, {"10.244.0.0/16"}).empty();
  };
  CHECK(!swallows({{"https_proxy", "x"}, {"no_proxy", ""}}));
  CHECK(!swallows({{"http_proxy", "x"}, {"no_proxy", "localhost, 10.0.0.0/8"}}));
  CHECK(swallows({{"HTTP_PROXY", "x"}, {"no_proxy", "10.244.0.0/24"}}));
  CHECK(swallows(
      {{"http_proxy", "x"}, {"no_proxy", "10.244.0.0/16"}, {"NO_PROXY", ".cluster.local"}}));
}

}  // namespace airgap::test
