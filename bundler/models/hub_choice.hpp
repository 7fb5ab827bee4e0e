#pragma once

#include "bundler/models/hub.hpp"

namespace airgap {

// The files that the entry's patterns take. With none: all but what PyTorch would never load.
// Throws Code::Config when none is left.
std::vector<HubFile> choose_hub_files(const HubEntry& entry, const std::vector<HubFile>& files,
                                      Progress& progress);

}  // namespace airgap
