#pragma once

#include "settings/engine/change.hpp"

namespace airgap {

// A file's change as a unified diff, with credentials removed. Empty for any other change.
std::string diff_of(const Change& change);

}  // namespace airgap
