#pragma once

namespace airgap {

// Among a bundle's shared files, the folder for SkyPilot's pods and for `sky setup`, and what
// `sky setup` reads there.
inline constexpr const char* kSkySharedFolder = "skypilot/";
inline constexpr const char* kSkyVersionFile = "version.txt";
inline constexpr const char* kSkyInstallFile = "install-runtime.sh";
inline constexpr const char* kSkyCatalogFolder = "catalogs/";

}  // namespace airgap
