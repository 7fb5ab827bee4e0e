#include <fmt/format.h>

#include <algorithm>

#include "core/address.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/engine/block.hpp"
#include "settings/neighbours/yaml_file.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr std::uint64_t kLeastPodTasks = 16384;  // Ray stalls, then fails, at 1024.

void note_stale_coredns(Draft& draft) {
  draft.note(
      "CoreDNS must restart, as it keeps its old DNS servers until 'kubectl -n kube-system rollout "
      "restart deployment/coredns'");
}

// With settings.dns, pods need our resolv.conf: the host's also lists per-link servers. And in a
// pod, a loopback address is the pod itself; CoreDNS then asks itself, and exits.
bool needs_our_resolver(const Facts& facts, const Wishes& wishes) {
  const std::string path = kubelet_resolver_of(facts.tree);
  return path == kPodResolverPath || !wishes.dns.empty() ||
         std::ranges::any_of(name_servers_in(facts.tree.text(path)), is_loopback);
}

}  // namespace

Strings pod_name_servers(const Facts& facts, const Wishes& wishes) {
  const auto text_of = [&](const char* file) {
    return has(wishes.turned_off, "dns") ? without_block(facts.tree.text(file))
                                         : facts.tree.text(file);
  };
  Strings servers = wishes.dns;
  for (const char* file : {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"}) {
    std::erase_if(servers, is_loopback);
    if (servers.empty()) servers = name_servers_in(text_of(file));
  }
  std::erase_if(servers, is_loopback);
  servers.resize(std::min<std::size_t>(servers.size(), 3));
  return servers;
}

void write_pod_resolver(const Facts& facts, const Wishes& wishes, Draft& draft) {
  std::string body;
  for (const auto& server : pod_name_servers(facts, wishes)) body += "nameserver " + server + "\n";
  for (const auto& line : lines_of(facts.tree.text("/etc/resolv.conf"))) {
    if (line.starts_with("search ") && trim(line) != "search .") body += line + "\n";
  }
  // The machine's own DNS servers are known only after systemd-resolved has restarted.
  if (has(wishes.turned_off, "dns") && facts.tree.exists(kResolvedDropIn))
    draft.note("pods keep the old DNS servers until you run 'sky-airgap node setup' once more");
  if (draft.drop_in(kPodResolverPath, body) && is_cluster_member(facts.tree))
    note_stale_coredns(draft);
}

void plan_kubelet(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const bool ours = joins_our_cluster(facts, wishes);
  const bool configured = facts.tree.exists(kubelet_config_of(facts.tree));
  if (!ours && !unsupported_runtime_of(facts.tree).empty()) return;
  bool point_at_ours = ours || (configured && needs_our_resolver(facts, wishes));
  if (point_at_ours && !ours && pod_name_servers(facts, wishes).empty()) {
    draft.note("pods get a loopback resolver, and no real DNS server is known: set settings.dns");
    point_at_ours = false;
  }
  if (point_at_ours) write_pod_resolver(facts, wishes, draft);
  if (!configured) return;

  const bool changed =
      edit_yaml_file(kubelet_config_of(facts.tree), draft, [&](const YamlValue& config) {
        std::vector<YamlEdit> edits;
        const YamlValue& resolver = config["resolvConf"];
        if (point_at_ours && (!resolver || resolver.lines() != kPodResolverPath)) {
          edits.push_back(
              YamlEdit::set(YamlPath{} / "resolvConf", YamlTree::text(kPodResolverPath)));
          note_stale_coredns(draft);
        }
        const YamlValue& limit = config["podPidsLimit"];
        const auto tasks = limit ? parse_number(limit.text()).value_or(0) : 0;
        if (wishes.nofile && tasks > 0 && tasks < kLeastPodTasks) {
          edits.push_back(YamlEdit::set(YamlPath{} / "podPidsLimit",
                                        YamlTree::plain(std::to_string(kLeastPodTasks))));
        }
        return edits;
      });
  if (changed && facts.active_units.contains(kKubeletUnit)) draft.restart(kKubeletUnit);
}

}  // namespace airgap
