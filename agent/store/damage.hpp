#pragma once

#include "agent/store/content.hpp"

namespace airgap {

// Hashes the content's blobs, and removes those that are wrong: no client gets them any more, and
// the next setup copies them again. Returns their labels.
Strings remove_damaged_blobs(const Tree& tree, const Content& content,
                             const std::function<void()>& on_progress);

}  // namespace airgap
