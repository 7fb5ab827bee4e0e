#pragma once

#include "bundler/environment.hpp"
#include "core/progress.hpp"

namespace airgap {

// bundle.skypilot and bundle.tasks.
struct SkyRequest {
  std::optional<Wanted> version;  // "0.9.3" or "latest"
  // What a task runs in unless it names an image. With no `image`, we bake one.
  std::optional<Wanted> image, gpu_image;
  std::optional<Wanted> config;  // SkyPilot's config.yaml, if not this user's.
  WantedList tasks;
  bool allow_unknown = false;

  explicit operator bool() const { return version || !tasks.empty(); }
};

// What SkyPilot's client and API server run, beside kubectl.
inline constexpr auto kSkyHeadDebs = {"rsync", "socat", "netcat-openbsd", "openssh-client"};

// The environments of a bundle that holds `blades`, SkyPilot and the tasks. Reads the task files,
// and throws Code::TaskNeedsInternet for their lines that would fail offline.
std::vector<Round> rounds_with_skypilot(const BundleRequest& blades, const SkyRequest& sky,
                                        Progress& progress);

}  // namespace airgap
