#pragma once

#include "agent/store/content.hpp"
#include "settings/engine/journal.hpp"

namespace airgap {

// A node keeps the content of two bundles: the one that it serves, and the one before.

// Removes the blobs, shares and runtimes that neither of the two needs, less folders that a pod has
// mounted or a program runs from. Returns the bytes of the blobs.
std::uint64_t drop_old_content(const Tree& tree, const Content& served);

// The bundle that a rollback of the last setup would bring back, if the store no longer has it.
std::optional<std::string> dropped_bundle_of_rollback(const Tree& tree);

// Whether the mirror is configured for such a bundle.
bool serves_dropped_bundle(const Tree& tree);

}  // namespace airgap
