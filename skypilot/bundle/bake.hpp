#pragma once

#include "bundler/source.hpp"

namespace airgap {

// Has mmdebstrap make a system from exactly the pinned `debs`, and installs SkyPilot's runtime in
// it from the earlier environments. `files` are the runtime's lists and tools, by name. Returns the
// manifest of an image, which is in the depot with its parts.
Blob bake_pod_image(const Job& job, Supply& supply, const Section& debs,
                    const std::map<std::string, Blob>& files);

// Changes when this program would bake other bytes from the same inputs.
std::string bake_recipe_id();

}  // namespace airgap
