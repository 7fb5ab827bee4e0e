#pragma once

#include <set>

#include "settings/engine/journal.hpp"

namespace airgap {

// For a machine whose setups are all rolled back. Of a store, only our own folders go.
// Returns whether there was anything.
bool remove_own_files(const Tree& tree, const std::set<std::string>& stores);

}  // namespace airgap
