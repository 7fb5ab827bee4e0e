#pragma once

#include "core/kubectl.hpp"

namespace airgap {

// The cluster as SkyPilot sees it: through this machine's kubectl and its current context. Each
// question takes a few seconds at most; nullopt means that there is no kubectl, or no answer.

struct ViewedPod {
  std::string name, name_space, phase;
  std::map<std::string, std::string> labels, annotations;
};

// `kubectl get ARGUMENTS -o json`
std::optional<nlohmann::json> view_objects(Strings arguments);

std::optional<std::vector<KubernetesNode>> view_nodes();
// Of all namespaces or, for a user who may not list those, of the context's own.
std::optional<std::vector<ViewedPod>> view_pods(const std::string& label_selector);
// Empty before Kubernetes 1.33, which is the first to tell.
Strings view_service_ranges();
// Calico takes addresses from pools of its own, whatever the nodes' ranges say.
Strings view_calico_pools();
Strings view_pod_addresses();  // Of running pods that have a network of their own.

// The serve and jobs controllers among these pods, by the names that `sky status` shows.
Strings sky_controllers_among(const std::vector<ViewedPod>& pods);
inline constexpr const char* kSkyClusterLabel = "skypilot-cluster";

}  // namespace airgap
