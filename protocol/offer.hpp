#pragma once

#include "settings/facts.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

// What the manifest tells the settings. The caller adds the generation, the agent, the Python index
// and the shared files.
Offer offer_of(const Manifest& manifest, const std::string& store_dir);

}  // namespace airgap
