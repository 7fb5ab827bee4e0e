#pragma once

#include <map>

#include "settings/facts.hpp"
#include "settings/reports.hpp"

namespace airgap {

// What the running container runtime and its pods show of themselves.

Membership read_membership();
void gather_image_facts(Facts& facts);
PodCensus take_pod_census();

// The environment of the runtime's process; nullopt when it does not run.
std::optional<std::map<std::string, std::string>> runtime_environment();

void restart_runtime_unit(const std::string& unit);

}  // namespace airgap
