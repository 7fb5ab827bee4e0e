#include "bundler/pin_changes.hpp"

#include <array>
#include <set>

namespace airgap {

std::vector<PinChange> changes_between(const std::vector<const Pin*>& before,
                                       const std::vector<const Pin*>& after) {
  // A name may have several pins: an image's tags, or a deb for the blades and for an image.
  std::map<std::tuple<ArtifactKind, std::string, std::size_t>, std::array<const Pin*, 2>> pairs;
  const auto enter = [&](const std::vector<const Pin*>& pins, const std::vector<const Pin*>& others,
                         std::size_t side) {
    using Identity = std::tuple<ArtifactKind, std::string_view, std::string_view, Blob>;
    const auto identity = [](const Pin* pin) {
      return Identity{pin->kind, pin->name, pin->version, pin->blob};
    };
    std::set<Identity> known;
    for (const Pin* pin : others) known.insert(identity(pin));
    std::map<std::pair<ArtifactKind, std::string>, std::size_t> counts;
    for (const Pin* pin : pins) {
      const bool is_part = pin->kind != ArtifactKind::Image && pin->kind != ArtifactKind::Git &&
                           !pin->notes.text("from").empty();
      if (is_part || !known.insert(identity(pin)).second) continue;
      pairs[{pin->kind, pin->name, counts[{pin->kind, pin->name}]++}].at(side) = pin;
    }
  };
  enter(before, after, 0);
  enter(after, before, 1);
  std::vector<PinChange> changes;
  for (const auto& [key, pins] : pairs) {
    const bool both = pins[0] != nullptr && pins[1] != nullptr;
    const bool same_version = both && pins[0]->version == pins[1]->version;
    const auto shown = [&](const Pin* pin) -> std::string {
      if (pin == nullptr) return {};
      if (pin->version.empty()) return pin->blob.digest.short_hex();
      return same_version ? pin->version + " " + pin->blob.digest.short_hex() : pin->version;
    };
    changes.push_back(
        {name_of(std::get<0>(key)), std::get<1>(key), shown(pins[0]), shown(pins[1])});
  }
  return changes;
}

}  // namespace airgap
