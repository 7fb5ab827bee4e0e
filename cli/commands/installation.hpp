#pragma once

#include <map>

#include "cli/config/config.hpp"
#include "wheelhouse/bundle/carried.hpp"

namespace airgap {

// This program's other files, which it finds from its own place.

fs::path own_tools_dir();
// By architecture. That of this machine is always listed.
std::map<std::string, fs::path> own_agents();

// All that another machine needs to run this program with this config, less any secret.
CarriedFiles self_to_carry(const Config& config, Progress& progress);

}  // namespace airgap
