#pragma once

#include "settings/clients/mirror_service.hpp"
#include "settings/settings.hpp"

namespace airgap {

// The mirror service's part in mirror_https. Fills in `config.https`, and plans the certificates.
// Returns whether the mirror gets a key that it must read.
bool plan_mirror_https(const Facts& facts, const Wishes& wishes, const MirrorConfig& earlier,
                       MirrorConfig& config, Draft& draft);

std::string unit_lines_for_https(const MirrorConfig& config);

}  // namespace airgap
