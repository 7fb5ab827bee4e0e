#pragma once

#include <filesystem>

namespace airgap {

// ~/.sky
std::filesystem::path sky_home();

// The config that SkyPilot reads for this user. It may not exist.
std::filesystem::path sky_config_path();

}  // namespace airgap
