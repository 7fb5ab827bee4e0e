#pragma once

#include "settings/engine/change.hpp"
#include "settings/facts.hpp"

namespace airgap {

struct PodRoute {
  std::string subnet, via;
};

// What `cluster up` wants of one machine, besides what kubeadm does there.
struct MemberWishes {
  std::string address, pod_cidr, service_cidr;
  bool isolate = false;  // The node has another network, which the cluster must not reach.
  bool bridge_network = true;
  bool allows_swap = false;
  bool is_control_plane = false;
  Strings ignored_checks;  // kubeadm's preflight checks, in lower case.
  // Known once the nodes have joined.
  std::string pod_subnet;
  std::vector<PodRoute> routes;
};
void to_json(nlohmann::json& json, const MemberWishes& wishes);
void from_json(const nlohmann::json& json, MemberWishes& wishes);

struct PrivateLink {
  std::string name;
  std::uint64_t mtu = 1500;
};

Plan plan_cluster_node(const Facts& facts, const MemberWishes& wishes, const PrivateLink& link);

// Holds kubeadm, kubelet and kubectl.
inline constexpr const char* kKubernetesBinDir = "/var/lib/sky-airgap/kubernetes";

}  // namespace airgap
