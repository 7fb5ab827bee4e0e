#pragma once

#include "bundler/request.hpp"
#include "core/progress.hpp"
#include "wheelhouse/manifest.hpp"

namespace airgap {

// A difference between the old lock and the new. An empty version means absent.
struct PinChange {
  std::string kind, name, old_version, new_version;
};

struct BundleResult {
  Manifest manifest;
  std::uint64_t downloaded_bytes = 0;
  bool lock_written = false;
  std::vector<PinChange> pin_changes;  // Empty when there was no lock before.
};

// Resolves, downloads and packs. On failure the lock and the output are as they were.
BundleResult make_bundle(const BundleRequest& request, const BundleOptions& options,
                         Progress& progress);

}  // namespace airgap
