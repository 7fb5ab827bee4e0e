#pragma once

#include <string>
#include <string_view>

namespace airgap {

// An empty image that a mirror offers under every registry's name. No other registry has it, so a
// runtime that can pull it has asked the mirror.
struct ProofImage {
  static constexpr std::string_view kRepository = "sky-airgap/proof";
  static constexpr const char* kManifestType = "application/vnd.oci.image.manifest.v1+json";
  static const ProofImage& get();

  std::string layer, config, manifest;
  std::string id;  // "sha256:HEX", of its config.
};

}  // namespace airgap
