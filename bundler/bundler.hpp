#pragma once

#include "bundler/environment.hpp"
#include "bundler/pin_changes.hpp"
#include "core/progress.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

struct Forecast {
  std::size_t files = 0;
  std::uint64_t download_bytes = 0, bundle_bytes = 0;
  bool is_partial = false;  // What is built from the downloads is not counted.
};

struct BundleResult {
  Manifest manifest;
  std::optional<Forecast> forecast;  // Of a dry run, which has no manifest.
  bool kept = false;
  std::uint64_t downloaded_bytes = 0;
  bool lock_written = false;
  std::vector<PinChange> pin_changes;  // Empty when there was no lock before.
};

// Resolves, downloads and packs. On failure the lock and the output are as they were.
BundleResult make_bundle(const BundleRequest& request, const BundleOptions& options,
                         Progress& progress);

// The same for several environments, of which one is the blades'.
BundleResult make_bundle(const std::vector<Round>& rounds, const BundleOptions& options,
                         Progress& progress);

}  // namespace airgap
