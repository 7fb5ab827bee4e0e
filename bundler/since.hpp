#pragma once

#include "bundler/environment.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// What --since names.
struct OldContent {
  Baseline baseline;
  // A lock's answers. Its blobs are at first only its pins; the sources add the pages.
  Answers locked;

  // From a bundle, a delta or a lock, whatever the file's name.
  static OldContent read(const fs::path& path);
};

// Throws Code::Usage when the delta would take the place of its lock, or of a full bundle that is
// not known to have a copy.
void require_harmless_delta(const fs::path& output, const fs::path& since);

}  // namespace airgap
