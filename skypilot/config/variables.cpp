#include <fmt/format.h>

#include "core/json.hpp"
#include "settings/paths.hpp"
#include "skypilot/config/draft.hpp"

namespace airgap {
namespace {

constexpr const char* kPodNodeVariable = "SKY_AIRGAP_NODE";
constexpr const char* kPodMirrorVariable = "SKY_AIRGAP_MIRROR";
constexpr std::string_view kPodMirrorStem = "http://$(SKY_AIRGAP_NODE):";
constexpr const char* kPodIndexUrl = "$(SKY_AIRGAP_MIRROR)/pypi/simple/";

struct PodVariable {
  std::string name, value;  // No value: the blade's address.
  SkyTopic topic;
  std::string otherwise;  // What follows from another value.
};

// Kubernetes expands $(NAME) only from a variable that stands earlier.
std::vector<PodVariable> wanted_pod_variables(const SkyConfigWishes& wishes, bool has_proxy) {
  std::vector<PodVariable> wanted;
  const auto mirror = [&](const char* name, const std::string& value, const char* who) {
    wanted.push_back(
        {name, value, SkyTopic::Mirror, fmt::format("{} may not use the blade's mirror", who)});
  };
  if (wishes.mirror_port) {
    mirror(kPodNodeVariable, "", "pods");
    mirror(kPodMirrorVariable, fmt::format("{}{}", kPodMirrorStem, *wishes.mirror_port), "pods");
    mirror("PIP_INDEX_URL", kPodIndexUrl, "pip");
    mirror("UV_DEFAULT_INDEX", kPodIndexUrl, "uv");
    mirror("UV_INDEX_URL", kPodIndexUrl, "uv");
    mirror("PIP_TRUSTED_HOST", "$(SKY_AIRGAP_NODE)", "pip");
    mirror("CONDARC", fmt::format("{}/condarc", kPodFilesDir), "conda");
    mirror("HF_ENDPOINT", "$(SKY_AIRGAP_MIRROR)/hf", "Hugging Face's clients");
    mirror("BASH_ENV", fmt::format("{}/start.sh", kPodFilesDir), "a pod's first commands");
  }
  const std::string reports = "pods may try to send usage reports";
  wanted.push_back({"SKYPILOT_DISABLE_USAGE_COLLECTION", "1", SkyTopic::Other, reports});
  wanted.push_back({"HF_HUB_DISABLE_TELEMETRY", "1", SkyTopic::Other, reports});
  wanted.push_back({"RAY_USAGE_STATS_ENABLED", "0", SkyTopic::Other, reports});
  if (wishes.mirror_port && !has_proxy) {
    wanted.push_back(
        {"UV_PYTHON_DOWNLOADS", "never", SkyTopic::Mirror, "uv may try to download a Python"});
  }
  return wanted;
}

bool variable_agrees(const SkyPlace& theirs, const PodVariable& wanted) {
  if (wanted.value.empty())
    return theirs["valueFrom"]["fieldRef"]["fieldPath"].text() == "status.hostIP";
  const std::string value = theirs["value"].text();
  if (wanted.name == "PIP_TRUSTED_HOST") return has(words_of(value), wanted.value);
  return value == wanted.value || (wanted.value == "1" && lower(value) == "true");
}

bool has_own_index(const SkyPlace& env, const std::string& name) {
  const auto theirs = env.item_named(name);
  return theirs && (*theirs)["value"].text() != kPodIndexUrl;
}

// Where to insert SKY_AIRGAP_NODE or SKY_AIRGAP_MIRROR if the user removed it: before the first
// variable that refers to it.
std::optional<std::size_t> first_reader_of(const SkyPlace& env, const std::string& name) {
  if (name != kPodNodeVariable && name != kPodMirrorVariable) return {};
  const std::vector<SkyPlace> variables = env.items();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const std::string value = variables[i]["value"].text();
    // The mirror's address reads the node's, and may itself be put back just above this one.
    if (contains(value, "$(" + name + ")") ||
        (name == kPodNodeVariable && contains(value, "$(SKY_AIRGAP_MIRROR)"))) {
      return i;
    }
  }
  return {};
}

void add_pod_variable(const SkyPlace& env, const PodVariable& wanted, SkyConfigDraft& draft) {
  // uv has two names for its index, and ours under one must not overrule theirs under the other.
  if (wanted.name.starts_with("UV_") && wanted.value == kPodIndexUrl &&
      (has_own_index(env, "UV_DEFAULT_INDEX") || has_own_index(env, "UV_INDEX_URL"))) {
    return;
  }
  const YamlTree name = YamlTree::text(wanted.name);
  const YamlTree host_ip = YamlTree::map(
      {{"fieldRef", YamlTree::map({{"fieldPath", YamlTree::text("status.hostIP")}})}});
  draft.add_item(env, wanted.topic,
                 wanted.value.empty()
                     ? YamlTree::map({{"name", name}, {"valueFrom", host_ip}})
                     : YamlTree::map({{"name", name}, {"value", YamlTree::text(wanted.value)}}),
                 first_reader_of(env, wanted.name));
}

void review_pod_variable(const SkyPlace& env, const SkyPlace& theirs, const PodVariable& wanted,
                         SkyConfigDraft& draft) {
  if (variable_agrees(theirs, wanted)) return;
  const std::string value = theirs["value"].text();
  const std::string drop = fmt::format("drop {}, then run this again", theirs.lines());
  if (wanted.name == kPodMirrorVariable && value.starts_with(kPodMirrorStem) &&
      parse_number(value.substr(kPodMirrorStem.size()))) {
    draft.update_variable(theirs, wanted.topic, wanted.value);
  } else if (wanted.name == "PIP_TRUSTED_HOST" && !has_own_index(env, "PIP_INDEX_URL")) {
    draft.fail(theirs, wanted.topic,
               "PIP_TRUSTED_HOST lacks the blade, so pip ignores the mirror, which is plain HTTP",
               drop);
  } else {
    draft.warn(theirs, wanted.topic,
               fmt::format("{} has a value of your own, so {}", wanted.name, wanted.otherwise),
               "unless you mean that, " + drop);
  }
}

void check_reading_order(const SkyPlace& env, const std::string& name, SkyConfigDraft& draft) {
  const auto variable = env.item_named(name);
  if (!variable) return;
  for (const auto& other : env.items()) {
    if (other["name"].text() == name) return;
    if (!contains(other["value"].text(), "$(" + name + ")")) continue;
    draft.fail(*variable, SkyTopic::Mirror,
               fmt::format("{} stands below {}, which reads it", name, other["name"].text()),
               fmt::format("drop {}, then run this again", variable->lines()));
    return;
  }
}

void check_value_is_text(const SkyPlace& variable, SkyConfigDraft& draft) {
  const SkyPlace value = variable["value"];
  const bool truth_word =
      !YamlTree::of(*value.value).quoted && has({"yes", "no", "on", "off"}, lower(value.text()));
  if (!value || (value.value->as_json().is_string() && !truth_word)) return;
  draft.fail(variable, SkyTopic::Other,
             fmt::format("the value of {} is not text, so Kubernetes refuses the pod",
                         variable["name"].text()),
             fmt::format("put quotes around the value on line {}", value.value->origin().line));
}

}  // namespace

std::map<std::string, std::string> pod_variables_on(const std::string& node,
                                                    std::uint16_t mirror_port) {
  SkyConfigWishes wishes;
  wishes.mirror_port = mirror_port;
  std::map<std::string, std::string> variables;
  for (const auto& wanted : wanted_pod_variables(wishes, false)) {
    std::string value = wanted.value.empty() ? node : wanted.value;
    for (const auto& [name, earlier] : variables)
      value = replace_all(value, "$(" + name + ")", earlier);
    variables[wanted.name] = value;
  }
  return variables;
}

void draft_sky_variables(const SkyPodEnv& env, const SkyConfigWishes& wishes,
                         SkyConfigDraft& draft) {
  for (const auto& wanted : wanted_pod_variables(wishes, sky_pods_have_proxy(env, wishes))) {
    if (!env.common.item_named(wanted.name)) add_pod_variable(env.common, wanted, draft);
    for (const auto& list : env.all()) {
      if (const auto theirs = list.item_named(wanted.name))
        review_pod_variable(list, *theirs, wanted, draft);
    }
  }
  for (const char* name : {kPodNodeVariable, kPodMirrorVariable})
    check_reading_order(env.common, name, draft);
  for (const auto& list : env.all()) {
    for (const auto& variable : list.named_items()) check_value_is_text(variable, draft);
  }
}

}  // namespace airgap
