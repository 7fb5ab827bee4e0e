#pragma once

#include "bundler/lock.hpp"

namespace airgap {

// A difference between the old lock and the new. An empty version means absent.
struct PinChange {
  std::string kind, name, old_version, new_version;
};

std::vector<PinChange> changes_between(const std::vector<const Pin*>& before,
                                       const std::vector<const Pin*>& after);

}  // namespace airgap
