#pragma once

#include "bundler/depot.hpp"

namespace airgap {

// Adds the pinned repositories to the mirror's /hf/ and to the shared files.
void publish_hub_models(const Section& section, Depot& depot, Manifest& manifest);

}  // namespace airgap
