#include <fmt/format.h>

#include "settings/containers/container_host.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/neighbours/rivals.hpp"
#include "settings/neighbours/yaml_file.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

// k3s and RKE2 regenerate containerd's files at each start, so we change their own config instead.

namespace airgap {
namespace {

// A registry's own entry overrides "*".
const YamlValue& entry_in_force(const YamlValue& mirrors, const std::string& registry) {
  const auto own = std::ranges::find(mirrors.children(), registry, &YamlValue::key);
  return own != mirrors.children().end() ? *own : mirrors["*"];
}

Strings endpoints_of(const YamlValue& entry) {
  Strings endpoints;
  for (const YamlValue* item : entry["endpoint"].items()) endpoints.push_back(item->text());
  return endpoints;
}

std::vector<YamlEdit> mirror_edits(const YamlValue& mirrors, const Strings& registries,
                                   const std::string& mirror, const Rancher& rancher,
                                   Draft& draft) {
  std::vector<YamlEdit> edits;
  for (const auto& registry : registries) {
    const YamlValue& entry = entry_in_force(mirrors, registry);
    if (entry["rewrite"]) continue;  // See rancher_rivals.
    Strings endpoints = endpoints_of(entry);
    note_hidden_endpoints(registry, endpoints, endpoints_of(mirrors["*"]),
                          rancher.registries_file(), draft);
    // This option drops the default endpoint of any registry with an entry, and we add an entry.
    if (entry.key().empty() && rancher.option_or("disable-default-registry-endpoint", "") == "true")
      endpoints.push_back("https://" + registry);
    const YamlPath path = YamlPath{} / "mirrors" / registry / "endpoint";
    if (entry.key() != registry || !entry["endpoint"]) {
      endpoints.insert(endpoints.begin(), mirror);
      edits.push_back(YamlEdit::set(path, YamlTree::flow_list(endpoints)));
    } else if (endpoints.empty() || endpoints[0] != mirror) {
      edits.push_back(YamlEdit::insert(path, 0, YamlTree::text(mirror)));
    }
  }
  return edits;
}

std::string our_options(const Facts& facts, const Wishes& wishes, const Rancher& rancher,
                        Draft& draft) {
  std::string body;
  const auto set = [&](const char* key, const std::string& value, const char* quote) {
    body += fmt::format("{0}: {1}{2}{1}\n", key, quote, value);
    const auto theirs = rancher.option(key);
    if (theirs && theirs->text != value && !rancher.wins_over_ours(*theirs)) {
      draft.note(fmt::format("{} replaces {}: {} of {}", rancher.our_drop_in().string(), key,
                             theirs->text, theirs->place()));
    }
  };
  std::string pause =
      yaml_option(facts.tree, rancher.our_drop_in(), "pause-image").value_or(ConfigLine{}).text;
  const std::string better = sandbox_image_to_set(
      facts, wishes, pause.empty() ? rancher.option_or("pause-image", facts.sandbox_image) : pause,
      draft);
  if (!better.empty()) pause = better;
  if (!pause.empty()) set("pause-image", pause, "\"");
  // If the host's resolver is a loopback stub, k3s by default falls back to a public DNS server.
  if (!wishes.dns.empty()) write_pod_resolver(facts, wishes, draft);
  if (!wishes.dns.empty() || (!has(wishes.turned_off, "dns") &&
                              yaml_option(facts.tree, rancher.our_drop_in(), "resolv-conf")))
    set("resolv-conf", kPodResolverPath, "");
  if (!facts.tree.exists(kNvidiaRuntimePath)) return body;
  if (const auto theirs = rancher.option("default-runtime"); !theirs) {
    set("default-runtime", "nvidia", "");
  } else if (theirs->text != "nvidia") {
    draft.note(fmt::format(
        "{} sets default-runtime to {}, so a pod gets a GPU only with 'runtimeClassName: nvidia'",
        theirs->place(), theirs->text));
  }
  return body;
}

}  // namespace

void plan_k3s(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const auto rancher = Rancher::on(facts.tree);
  if (!rancher || runtime_to_configure(facts, wishes) != rancher->unit()) return;
  bool changed =
      facts.offer && edit_yaml_file(rancher->registries_file(), draft, [&](const YamlValue& root) {
        return mirror_edits(root["mirrors"], facts.offer->registries, mirror_url(wishes), *rancher,
                            draft);
      });
  const std::string body = our_options(facts, wishes, *rancher, draft);
  changed |= body.empty() ? draft.remove(rancher->our_drop_in())
                          : draft.drop_in(rancher->our_drop_in(), body);
  if (changed) restart_runtime(facts, rancher->unit(), draft);
}

Rivals rancher_rivals(const Facts& facts, const Wishes& wishes) {
  const auto rancher = Rancher::on(facts.tree);
  if (!rancher || runtime_to_configure(facts, wishes) != rancher->unit()) return {};
  Rivals rivals;
  const auto look = [&](Subject subject, const std::string& key, const std::string& ours) {
    auto theirs = rancher->option(key);
    if (ours.empty() || !theirs || theirs->text == ours || !rancher->wins_over_ours(*theirs))
      return;
    theirs->text = key + ": " + theirs->text;
    rivals.push_back({subject, *theirs, subject == Subject::PodDns});
  };
  look(Subject::PodDns, "resolv-conf", wishes.dns.empty() ? "" : kPodResolverPath);
  if (const auto passed = rancher->option("kubelet-arg");
      passed && !wishes.dns.empty() && contains(passed->text, "resolv-conf=") &&
      !contains(passed->text, kPodResolverPath)) {
    rivals.push_back({Subject::PodDns, *passed});
  }
  look(Subject::Images, "pause-image",
       yaml_option(facts.tree, rancher->our_drop_in(), "pause-image").value_or(ConfigLine{}).text);

  // A rewrite applies to each of the entry's endpoints, so the mirror would be asked for names that
  // it does not have.
  const fs::path file = rancher->registries_file();
  if (!facts.offer || !contains(facts.tree.text(file), "rewrite")) return rivals;
  const YamlValue root = YamlValue::parse(decode_text(facts.tree.text(file)), file);
  for (const auto& registry : facts.offer->registries) {
    if (const YamlValue& rewrite = entry_in_force(root["mirrors"], registry)["rewrite"]) {
      rivals.push_back({Subject::Images,
                        {file, rewrite.origin().line,
                         "rewrite, which would rename the images of " + registry + " for it too"}});
    }
  }
  return rivals;
}

}  // namespace airgap
