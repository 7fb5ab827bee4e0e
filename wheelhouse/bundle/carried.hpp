#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace airgap {

// A bundle may carry plain files under this folder, for tar to unpack where sky-airgap is not
// installed yet. They are no part of the manifest, so they have a list and a signature of their
// own.
inline constexpr const char* kCarriedFolder = "sky-airgap/";
inline constexpr const char* kCarriedSums = "sky-airgap/SHA256SUMS";
inline constexpr const char* kCarriedSignature = "sky-airgap/SHA256SUMS.minisig";

struct CarriedFile {
  std::string name;  // Below that folder.
  std::filesystem::path source;
  std::string text;  // The content, when there is no source.
};
using CarriedFiles = std::vector<CarriedFile>;

}  // namespace airgap
