#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/digest.hpp"

namespace airgap {

// A reference to an image, spelled out the way containerd does it.
struct ImageName {
  std::string registry, repository;  // "docker.io", "library/debian"
  std::string tag;                   // Empty when none was written.
  std::optional<Digest> digest;

  // Takes [REGISTRY/]REPOSITORY[:TAG][@sha256:HEX].
  static std::optional<ImageName> parse(std::string_view text);

  // With neither a tag nor a digest, a reference means "latest".
  ImageName or_latest() const;
  std::string place() const { return registry + "/" + repository; }
  std::string text() const;
  bool operator==(const ImageName&) const = default;
};

// Convert to and from "sha256:HEX".
std::string oci_digest(const Digest& digest);
std::optional<Digest> parse_oci_digest(std::string_view text);

}  // namespace airgap
