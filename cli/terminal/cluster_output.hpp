#pragma once

#include "core/kubectl.hpp"

namespace airgap {

void print_cluster(const std::vector<KubernetesNode>& nodes);
nlohmann::json cluster_json(const std::vector<KubernetesNode>& nodes);

// "t4: 1 per node, 2 in total, on 2 nodes". One task can use only what one node has.
Strings accelerator_summary(const std::vector<KubernetesNode>& nodes);

}  // namespace airgap
