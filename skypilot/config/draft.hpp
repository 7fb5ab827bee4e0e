#pragma once

#include "skypilot/config/merge.hpp"
#include "yaml/edit.hpp"

namespace airgap {

// A place in SkyPilot's config, which may be empty.
struct SkyPlace {
  const YamlValue* value;
  std::string_view source;  // The whole text.
  YamlPath path;
  std::string key;  // As the reports name it.

  // These throw Code::Config when the place holds another kind of value.
  SkyPlace operator[](const std::string& name) const;
  std::vector<SkyPlace> items() const;
  std::vector<SkyPlace> entries() const;

  // The item that the list would get next.
  SkyPlace next_item() const;
  // The items of a list such as `env`, with their names in their keys.
  std::vector<SkyPlace> named_items() const;
  // Of two with one name, Kubernetes takes the last.
  std::optional<SkyPlace> item_named(const std::string& name) const;

  explicit operator bool() const { return static_cast<bool>(*value); }
  std::string text() const;  // Empty unless it is a scalar.
  // "line 7", "lines 7-8" or, where others may share the line, "the entry on line 7".
  std::string lines() const;
};

// The edits and the report, as the parts of the merge add to them.
struct SkyConfigDraft {
  void set(const SkyPlace& place, SkyTopic topic, YamlTree value);
  void add_item(const SkyPlace& list, SkyTopic topic, YamlTree item,
                std::optional<std::size_t> before = {});
  void add_variable(const SkyPlace& env, SkyTopic topic, const std::string& name,
                    const std::string& value);
  void update_variable(const SkyPlace& variable, SkyTopic topic, const std::string& value);

  void warn(const SkyPlace& place, SkyTopic topic, const std::string& problem, std::string remedy);
  void fail(const SkyPlace& place, SkyTopic topic, const std::string& problem, std::string remedy);

  std::vector<YamlEdit> edits, insertions;
  SkyConfigReview review;
};

// The `env` of the container that runs SkyPilot, and those that contexts lay over it.
struct SkyPodEnv {
  SkyPlace common;
  std::vector<SkyPlace> overrides;

  std::vector<SkyPlace> all() const;
};

// The parts, each in a file of its own.
void draft_sky_controllers(const SkyPlace& root, const SkyConfigWishes& wishes,
                           SkyConfigDraft& draft);
void draft_sky_pod(const SkyPlace& kubernetes, const SkyConfigWishes& wishes,
                   SkyConfigDraft& draft);
void draft_sky_variables(const SkyPodEnv& env, const SkyConfigWishes& wishes,
                         SkyConfigDraft& draft);
void draft_sky_proxy(const SkyPodEnv& env, const SkyConfigWishes& wishes, SkyConfigDraft& draft);
bool sky_pods_have_proxy(const SkyPodEnv& env, const SkyConfigWishes& wishes);

}  // namespace airgap
