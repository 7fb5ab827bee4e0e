#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace airgap {

// Users never request an Index, Layer or Tool. Locks and manifests are sorted by kind, and their
// bytes must not change, so keep these in alphabetical order.
enum class ArtifactKind : std::uint8_t {
  Apt,
  Conda,
  Dataset,
  File,
  Git,
  Image,
  Index,
  Layer,
  Manifest,
  Model,
  Pip,
  Tool
};

// The names are part of the formats.
std::string name_of(ArtifactKind kind);
std::optional<ArtifactKind> artifact_kind_named(std::string_view name);

void to_json(nlohmann::json& json, ArtifactKind kind);
void from_json(const nlohmann::json& json, ArtifactKind& kind);

}  // namespace airgap
