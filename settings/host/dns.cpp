#include <fmt/format.h>

#include "settings/engine/block.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kResolvConf = "/etc/resolv.conf";

bool points_at_resolved(const Facts& facts) {
  const std::string target = facts.tree.resolve(kResolvConf);
  return contains(target, "run/systemd/resolve/") ||
         contains(facts.tree.text(kResolvConf), "nameserver 127.0.0.53");
}

void configure_resolved(const Wishes& wishes, Draft& draft) {
  // "~." sends every name to these servers, ahead of those that DHCP gave a link.
  if (draft.drop_in(kResolvedDropIn,
                    fmt::format("[Resolve]\nDNS=\nDNS={}\nDomains=~.\n", join(wishes.dns, " ")))) {
    draft.restart(kResolvedUnit);
  }
}

void configure_resolv_conf(const Facts& facts, const Wishes& wishes, Draft& draft) {
  std::string body;
  for (const auto& server : wishes.dns) body += fmt::format("nameserver {}\n", server);
  const auto ours_first = [&](const std::string& text) { return with_block(text, body, 0); };
  // A symlink into /run leads to a file that a program writes anew at each boot.
  if (contains(facts.tree.resolve(kResolvConf).native(), "/run/")) {
    draft.file(kResolvConf, ours_first(facts.tree.text(kResolvConf)));
  } else {
    draft.edit(kResolvConf, ours_first);
  }
  if (wishes.dns.size() > 3) draft.note("resolv.conf uses only the first three DNS servers");

  if (facts.tree.exists("/etc/NetworkManager/NetworkManager.conf") &&
      draft.drop_in("/etc/NetworkManager/conf.d/90-sky-airgap-dns.conf",
                    "[main]\nrc-manager=unmanaged\n") &&
      facts.active_units.contains(kNetworkManagerUnit)) {
    const Action reload{Verb::Reload, {kNetworkManagerUnit}};
    draft.act(reload, reload);
  }
}

}  // namespace

void plan_dns(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (wishes.dns.empty()) return;
  const bool through_resolved = points_at_resolved(facts);
  const bool has_resolved =
      facts.live ? facts.active_units.contains(kResolvedUnit) : through_resolved;
  // If resolved runs beside a plain resolv.conf, nss-resolve asks resolved, but Go reads the file.
  if (has_resolved) configure_resolved(wishes, draft);
  if (!has_resolved || !through_resolved) configure_resolv_conf(facts, wishes, draft);
}

}  // namespace airgap
