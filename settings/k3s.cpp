#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/block.hpp"
#include "settings/container_host.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

// k3s writes containerd's files anew at each start, so its own are the ones to change.

namespace airgap {
namespace {

std::string mirror_entries(const Strings& registries, const Wishes& wishes,
                           const std::string& indent) {
  std::string entries;
  for (const auto& registry : registries) {
    entries += fmt::format("{0}\"{1}\":\n{0}{0}endpoint: [\"{2}\"]\n", indent, registry,
                           mirror_url(wishes));
  }
  return entries;
}

std::string with_mirrors(const std::string& text, Strings registries, const Wishes& wishes,
                         Draft& draft) {
  std::string theirs = without_block(text);
  if (registries.empty()) return theirs;
  std::size_t offset = 0;
  std::optional<std::size_t> section;
  std::string indent;
  for (const auto& line : lines_of(theirs)) {
    const std::string code{trim(line.substr(0, line.find('#')))};
    offset += line.size() + 1;
    if (code.empty()) continue;
    if (!section && code == "mirrors:") {
      section = offset;
    } else if (!section && (code.starts_with("mirrors:") || code.starts_with('{'))) {
      throw Error{Code::SettingRefused, "its mirrors are written in flow style",
                  "write them in block style, one key a line"};
    } else if (section) {
      if (!line.starts_with(' ')) break;
      if (indent.empty()) indent = line.substr(0, line.find_first_not_of(' '));
      const std::string key{trim(code.substr(0, code.rfind(':')), "\"' ")};
      if (std::erase(registries, key) > 0 && !contains(theirs, mirror_url(wishes))) {
        draft.note(fmt::format(
            "k3s has a mirror of yours for {}: add {} to its endpoints in registries.yaml", key,
            mirror_url(wishes)));
      }
    }
  }
  if (!section) return with_block(theirs, "mirrors:\n" + mirror_entries(registries, wishes, "  "));
  return with_block(theirs, mirror_entries(registries, wishes, indent.empty() ? "  " : indent),
                    *section);
}

}  // namespace

void plan_k3s(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const std::string unit = runtime_to_configure(facts, wishes);
  if (!is_k3s(unit)) return;
  bool changed =
      facts.offer && draft.edit("/etc/rancher/k3s/registries.yaml", [&](const std::string& text) {
        return with_mirrors(text, facts.offer->registries, wishes, draft);
      });

  constexpr const char* kDropIn = "/etc/rancher/k3s/config.yaml.d/90-sky-airgap.yaml";
  std::string pause = yaml_value_in(facts.tree.text(kDropIn), "pause-image");
  const std::string better =
      sandbox_image_to_set(facts, wishes, pause.empty() ? facts.sandbox_image : pause, draft);
  if (!better.empty()) pause = better;
  std::string body = pause.empty() ? "" : fmt::format("pause-image: \"{}\"\n", pause);
  // Left to itself behind a loopback stub, k3s falls back to a public DNS server.
  if (!wishes.dns.empty()) {
    write_pod_resolver(facts, wishes, draft);
    body += fmt::format("resolv-conf: {}\n", kPodResolverPath);
  }
  if (facts.tree.exists(kNvidiaRuntimePath) &&
      yaml_value_in(facts.tree.text("/etc/rancher/k3s/config.yaml"), "default-runtime").empty()) {
    body += "default-runtime: nvidia\n";
  }
  if (!body.empty()) changed |= draft.drop_in(kDropIn, body);
  if (changed) restart_runtime(facts, unit, draft);
}

}  // namespace airgap
