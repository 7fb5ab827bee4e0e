#include "skypilot/config/draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/url.hpp"
#include "yaml/scan.hpp"

namespace airgap {
namespace {

void require_sky_kind(const YamlValue& value, YamlValue::Kind kind) {
  if (!value || value.kind() == kind) return;
  if (kind == YamlValue::Kind::Map)
    throw value.fault("must hold 'key: value' lines", "correct it: SkyPilot refuses it too");
  throw value.fault("must be a list", "start each of its items with '- '");
}

int last_line_within(const YamlValue& value, std::string_view source) {
  int last = value.origin().line;
  if (value.kind() == YamlValue::Kind::Scalar) {
    const YamlScan scan{source};
    const auto end = scan.scalar_end(scan.content_start(value.offset), YamlTree::of(value).scalar);
    last = std::max(last, 1 + static_cast<int>(std::ranges::count(source.substr(0, end), '\n')));
  }
  for (const auto& child : value.children()) last = std::max(last, last_line_within(child, source));
  return last;
}

std::string shown_in_report(const YamlTree& value) {
  if (value.kind == YamlValue::Kind::Scalar) return redact_credentials(value.scalar);
  return redact_credentials(join(words_of(yaml_flow_text(value, {}, "")), " "));
}

}  // namespace

SkyPlace SkyPlace::operator[](const std::string& name) const {
  require_sky_kind(*value, YamlValue::Kind::Map);
  return {&(*value)[name], source, path / name, key.empty() ? name : key + "." + name};
}

std::vector<SkyPlace> SkyPlace::items() const {
  require_sky_kind(*value, YamlValue::Kind::List);
  std::vector<SkyPlace> places;
  for (const auto& child : value->children()) {
    const std::size_t index = places.size();
    places.push_back({&child, source, path.item(index), fmt::format("{}[{}]", key, index)});
  }
  return places;
}

std::vector<SkyPlace> SkyPlace::entries() const {
  require_sky_kind(*value, YamlValue::Kind::Map);
  std::vector<SkyPlace> places;
  for (const auto& child : value->children()) places.push_back((*this)[child.key()]);
  return places;
}

SkyPlace SkyPlace::next_item() const {
  static const YamlValue absent;
  const std::size_t index = items().size();
  return {&absent, source, path.item(index), fmt::format("{}[{}]", key, index)};
}

std::vector<SkyPlace> SkyPlace::named_items() const {
  std::vector<SkyPlace> places = items();
  for (auto& place : places) place.key = key + "." + place["name"].text();
  return places;
}

std::optional<SkyPlace> SkyPlace::item_named(const std::string& name) const {
  std::optional<SkyPlace> found;
  for (const auto& place : named_items()) {
    if (place["name"].text() == name) found = place;
  }
  return found;
}

std::string SkyPlace::text() const { return YamlTree::of(*value).scalar; }

std::string SkyPlace::lines() const {
  const int first = value->origin().line;
  const int last = last_line_within(*value, source);
  const std::string span =
      first == last ? fmt::format("line {}", first) : fmt::format("lines {}-{}", first, last);
  return value->flow ? "the entry on " + span : span;
}

std::vector<SkyPlace> SkyPodEnv::all() const {
  std::vector<SkyPlace> lists{common};
  lists.insert(lists.end(), overrides.begin(), overrides.end());
  return lists;
}

void SkyConfigDraft::set(const SkyPlace& place, SkyTopic topic, YamlTree value) {
  review.additions.push_back({place.key, topic, shown_in_report(value), static_cast<bool>(place)});
  edits.push_back(YamlEdit::set(place.path, std::move(value)));
}

void SkyConfigDraft::add_item(const SkyPlace& list, SkyTopic topic, YamlTree item,
                              std::optional<std::size_t> before) {
  const YamlTree* plain_value = item.find("value");
  review.additions.push_back({list.key + "." + item.children.at(0).scalar, topic,
                              shown_in_report(plain_value != nullptr ? *plain_value : item)});
  if (!before) {
    edits.push_back(YamlEdit::append(list.path, std::move(item)));
    return;
  }
  // Positions are those of the user's text, so insertions go last, and from the bottom up.
  const auto later = std::ranges::find_if(
      insertions, [&](const YamlEdit& other) { return other.before <= before; });
  insertions.insert(later, YamlEdit::insert(list.path, *before, std::move(item)));
}

void SkyConfigDraft::add_variable(const SkyPlace& env, SkyTopic topic, const std::string& name,
                                  const std::string& value) {
  add_item(env, topic,
           YamlTree::map({{"name", YamlTree::text(name)}, {"value", YamlTree::text(value)}}));
}

void SkyConfigDraft::update_variable(const SkyPlace& variable, SkyTopic topic,
                                     const std::string& value) {
  review.additions.push_back({variable.key, topic, redact_credentials(value), true});
  edits.push_back(YamlEdit::set(variable["value"].path, YamlTree::text(value)));
}

void SkyConfigDraft::warn(const SkyPlace& place, SkyTopic topic, const std::string& problem,
                          std::string remedy) {
  review.conflicts.push_back({place.key, topic, place.value->origin(),
                              last_line_within(*place.value, place.source),
                              redact_credentials(problem), std::move(remedy)});
}

void SkyConfigDraft::fail(const SkyPlace& place, SkyTopic topic, const std::string& problem,
                          std::string remedy) {
  warn(place, topic, problem, std::move(remedy));
  review.conflicts.back().fatal = true;
}

}  // namespace airgap
