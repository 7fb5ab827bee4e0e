#pragma once

#include "cli/config/config.hpp"
#include "protocol/finding.hpp"

namespace airgap {

// The mirror URLs for SkyPilot's internet check. Throws Code::Config when there is no node.
Strings mirrors_for_skypilot(const Config& config);

// What is wrong with this machine's SkyPilot and its services. Absent when it neither has one nor
// is meant to. `named` is --bundle.
std::optional<Findings> skypilot_faults(const Config& config, const std::string& named);

}  // namespace airgap
