#include <fmt/format.h>

#include <algorithm>

#include "core/address.hpp"
#include "core/error.hpp"
#include "settings/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kLeastPodTasks = 16384;  // Ray stalls, then fails, at 1024.

std::string with_key(const std::string& text, const std::string& key, const std::string& value) {
  if (trim(text).starts_with('{')) {
    throw Error{Code::SettingRefused, "it is JSON, which we do not edit",
                fmt::format("set {} to {} in it by hand", key, value)};
  }
  Strings lines = lines_of(text);
  const auto found =
      std::ranges::find_if(lines, [&](const auto& line) { return line.starts_with(key + ":"); });
  (found != lines.end() ? *found : lines.emplace_back()) = key + ": " + value;
  return join(lines, "\n") + "\n";
}

Strings real_name_servers(const Facts& facts, const Wishes& wishes) {
  Strings servers = wishes.dns;
  for (const char* file : {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"}) {
    std::erase_if(servers, is_loopback);
    if (servers.empty()) servers = name_servers_in(facts.tree.text(file));
  }
  std::erase_if(servers, is_loopback);
  servers.resize(std::min<std::size_t>(servers.size(), 3));
  return servers;
}

// In a pod, a loopback address is the pod itself; CoreDNS then asks itself, and exits.
bool needs_our_resolver(const Facts& facts, const Wishes& wishes) {
  const std::string path = kubelet_resolver_of(facts.tree);
  const Strings servers = name_servers_in(facts.tree.text(path));
  if (path == kPodResolverPath || std::ranges::any_of(servers, is_loopback)) return true;
  // On a blade, the `dns` setting itself mends the two usual files.
  const bool mended =
      !wishes.is_head && (path == "/etc/resolv.conf" || path.starts_with("/run/systemd/resolve/"));
  return !wishes.dns.empty() && !mended && !has(servers, wishes.dns.front());
}

}  // namespace

bool write_pod_resolver(const Facts& facts, const Wishes& wishes, Draft& draft) {
  std::string body;
  for (const auto& server : real_name_servers(facts, wishes)) body += "nameserver " + server + "\n";
  for (const auto& line : lines_of(facts.tree.text("/etc/resolv.conf"))) {
    if (line.starts_with("search ") && trim(line) != "search .") body += line + "\n";
  }
  return draft.drop_in(kPodResolverPath, body);
}

void plan_kubelet(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const bool ours = joins_our_cluster(facts, wishes);
  const bool configured = facts.tree.exists(kKubeletConfigPath);
  bool point_at_ours = ours || (configured && needs_our_resolver(facts, wishes));
  if (point_at_ours && !ours && real_name_servers(facts, wishes).empty()) {
    draft.note("pods get a loopback resolver, and no real DNS server is known: set settings.dns");
    point_at_ours = false;
  }
  bool new_resolver = point_at_ours && write_pod_resolver(facts, wishes, draft);
  if (!configured) return;

  const bool changed = draft.edit(kKubeletConfigPath, [&](std::string text) {
    if (point_at_ours && yaml_value_in(text, "resolvConf") != kPodResolverPath) {
      text = with_key(text, "resolvConf", kPodResolverPath);
      new_resolver = true;
    }
    const auto tasks = parse_number(yaml_value_in(text, "podPidsLimit")).value_or(0);
    if (wishes.nofile && tasks > 0 && tasks < kLeastPodTasks) {
      text = with_key(text, "podPidsLimit", std::to_string(kLeastPodTasks));
    }
    return text;
  });
  if (changed && facts.active_units.contains(kKubeletUnit)) draft.restart(kKubeletUnit);
  if (new_resolver) {
    draft.note(
        "CoreDNS keeps its old DNS servers until 'kubectl -n kube-system rollout restart "
        "deployment/coredns'");
  }
}

}  // namespace airgap
