#pragma once

#include "node-setup/cluster/admin.hpp"

namespace airgap {

// An unprivileged pod and a service for each node. The pod is the node's own sandbox image with our
// static agent mounted in, so it needs no image from anywhere.
struct ProbePod {
  std::string node, image, agent;
  std::string address, service_address;
  std::string why_not_running;
};

// Starts them in a namespace of their own, which is removed when `kubectl` ends.
void start_probe_pods(ClusterAdmin& kubectl, const std::string& token,
                      const std::vector<ProbePod*>& pods);

// For each node, the pods whose own proxy variables would send traffic for `ranges` to the proxy.
std::map<std::string, Strings> pods_with_swallowing_proxy(const nlohmann::json& pod_list,
                                                          const Strings& ranges);

}  // namespace airgap
