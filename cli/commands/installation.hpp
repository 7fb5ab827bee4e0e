#pragma once

#include <map>

#include "cli/config/config.hpp"
#include "wheelhouse/bundle/carried.hpp"

namespace airgap {

// This program's other files, found relative to its executable.

fs::path own_tools_dir();
// By architecture. This machine's architecture is always listed.
std::map<std::string, fs::path> own_agents();

// All that another machine needs to run this program with this config, less any secret.
CarriedFiles self_to_carry(const Config& config, Progress& progress);

}  // namespace airgap
