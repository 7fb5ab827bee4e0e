#include "wheelhouse/store/artifact_kind.hpp"

#include <algorithm>
#include <array>

#include "core/json.hpp"

namespace airgap {
namespace {

constexpr auto kKindNames =
    std::to_array<std::string_view>({"apt", "conda", "dataset", "file", "git", "image", "index",
                                     "layer", "manifest", "model", "pip", "tool"});
static_assert(std::ranges::is_sorted(kKindNames) &&
              kKindNames.size() == static_cast<std::size_t>(ArtifactKind::Tool) + 1);

}  // namespace

std::string name_of(ArtifactKind kind) {
  return std::string{kKindNames.at(static_cast<std::size_t>(kind))};
}

std::optional<ArtifactKind> artifact_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return {};
  return static_cast<ArtifactKind>(found - kKindNames.begin());
}

void to_json(Json& json, ArtifactKind kind) { json = name_of(kind); }

void from_json(const Json& json, ArtifactKind& kind) {
  const auto named = artifact_kind_named(json.get<std::string>());
  if (!named) throw Json::other_error::create(501, "unknown kind of artifact " + dump(json), &json);
  kind = *named;
}

}  // namespace airgap
