#pragma once

#include "wheelhouse/store/image_name.hpp"

namespace airgap {

inline constexpr std::string_view kRegistryPath = "/v2/";

// A path of the OCI distribution API: /v2/NAME/KIND/REFERENCE. In a route, NAME is always
// REGISTRY/REPOSITORY.
struct RegistryPath {
  std::string name;
  std::string kind;       // "manifests", "blobs" or "tags"
  std::string reference;  // A tag, a digest or "list".

  static std::optional<RegistryPath> parse(std::string_view path);

  std::string text() const;
  // The image that a path to a manifest asks for.
  std::optional<ImageName> image() const;
};

}  // namespace airgap
