#pragma once

#include <map>

#include "protocol/cluster.hpp"
#include "settings/facts.hpp"

namespace airgap {

// Facts read from the running container runtime and its pods.

fs::path cri_socket_of(const Tree& tree);
void gather_image_facts(Facts& facts);
PodCensus take_pod_census();

// Both are absent when the runtime does not run. The limit is what a new pod gets.
std::optional<FileLimit> runtime_limit();
std::optional<std::map<std::string, std::string>> runtime_environment();

void restart_runtime_unit(const std::string& unit);

}  // namespace airgap
