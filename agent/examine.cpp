#include "agent/examine.hpp"

#include <fmt/format.h>

#include "agent/checks.hpp"
#include "agent/gather.hpp"
#include "agent/pods.hpp"
#include "agent/probes.hpp"
#include "core/address.hpp"
#include "core/process.hpp"
#include "core/proxy_settings.hpp"
#include "settings/container_host.hpp"

namespace airgap {
namespace {

using Variables = std::map<std::string, std::string>;
constexpr const char* kRunSetup = "run 'sky-airgap node setup'";

Finding server_finding(const char* check, const Wishes& only) try {
  check_servers(only);
  return {check, "service"};
} catch (const Error& error) {
  return {check, "service", fmt::format("dead-{}", check), error.cause, error.remedy};
}

Finding resolver_finding(const Facts& facts, const Wishes& wishes) {
  const std::string path = kubelet_resolver_of(facts.tree);
  const Strings servers = name_servers_in(facts.tree.text(path));
  if (const auto stub = std::ranges::find_if(servers, is_loopback); stub != servers.end()) {
    return {
        "dns", "runtime", "loopback-resolver",
        fmt::format(
            "the kubelet gives pods {}, which names {}; in a pod that address is the pod itself",
            path, *stub),
        fmt::format("{}{}, then recreate the CoreDNS pods",
                    wishes.dns.empty() ? "set settings.dns, " : "", kRunSetup)};
  }
  if (!wishes.dns.empty() && !has(servers, wishes.dns.front())) {
    return {
        "dns", "runtime", "wrong-resolver",
        fmt::format("the kubelet gives pods {}, which does not name {}", path, wishes.dns.front()),
        kRunSetup};
  }
  return {"dns", "runtime"};
}

Finding proxy_finding(const char* layer, const Variables& variables, const Wishes& wishes) {
  const ProxySettings found = proxy_settings_in(variables);
  if (wishes.proxy && found.proxy != *wishes.proxy) {
    return {"proxy", layer, "proxy-not-set", "settings.proxy does not reach this layer", kRunSetup};
  }
  Strings inside = wishes.cluster_ranges;
  for (const auto& peer : wishes.peers) inside.push_back(peer.address);
  std::erase_if(inside,
                [&](const std::string& range) { return range.empty() || !found.swallows(range); });
  if (inside.empty()) return {"proxy", layer};
  return {"proxy", layer, "proxy-swallows",
          fmt::format("no_proxy lacks {}, so that traffic goes to the proxy", join(inside, ", ")),
          fmt::format("{}{}, and remove any other no_proxy there",
                      wishes.proxy ? "" : "set settings.proxy, ", kRunSetup)};
}

Finding mirror_finding(const MirrorConfig& config) {
  for (const auto& address : config.addresses) {
    if (mirror_health({address, config.port}).starts_with("ok ")) continue;
    return {"mirror", "service", "mirror-down",
            fmt::format("the mirror does not answer at {}", Endpoint{address, config.port}.text()),
            fmt::format(
                "{}, which starts it; 'journalctl -u sky-airgap-mirror' there says why it ended",
                kRunSetup)};
  }
  return {"mirror", "service"};
}

Finding clock_finding(std::chrono::milliseconds skew) {
  const auto seconds = std::chrono::abs(skew) / std::chrono::seconds{1};
  if (seconds <= kHarmfulSkewS) return {"clock", "service"};
  return {"clock", "service", "clock-skew",
          fmt::format("its clock is {} s from the head's", seconds),
          "run 'sky-airgap node setup --set-clock'"};
}

Finding disk_finding(const Facts& facts, const Wishes& wishes) {
  const fs::path path = nearest_existing("/var/lib/kubelet");
  const std::uint64_t free = fs::space(path).available;
  const std::uint64_t reserve = reserve_bytes(facts, wishes, path);
  if (free >= reserve) return {"disk", "service"};
  return {"disk", "service", "disk-low",
          fmt::format("{} has {} free; the kubelet evicts pods below {}", path.string(),
                      human_size(free), human_size(reserve)),
          "free " + human_size(reserve - free) + " there"};
}

void examine_runtime(const Facts& facts, const Wishes& wishes, Findings& findings) {
  const auto variables = runtime_environment();
  const auto limit = take_pod_census().runtime_limit;
  if (!variables || !limit) {
    findings.push_back({"pods", "runtime", "runtime-down", "the container runtime does not run",
                        "see 'journalctl -u " + runtime_unit_of(facts.tree) + "' there"});
    return;
  }
  findings.push_back(judge_limit("runtime", *limit, wishes.nofile));
  findings.push_back(proxy_finding("runtime", *variables, wishes));
  if (facts.tree.exists(kKubeletConfigPath)) findings.push_back(resolver_finding(facts, wishes));
}

}  // namespace

Examination examine_machine(const Wishes& wishes, std::chrono::milliseconds clock_skew) {
  Facts facts;
  gather_live_facts(facts);
  gather_image_facts(facts);
  Findings findings{clock_finding(clock_skew), disk_finding(facts, wishes)};
  if (const auto limit = wishes.nofile ? limit_of_new_service() : std::nullopt) {
    findings.push_back(judge_limit("service", *limit, wishes.nofile));
  }
  if (const auto mirror = installed_mirror_config(facts.tree))
    findings.push_back(mirror_finding(*mirror));
  if (!wishes.is_head) {
    if (!wishes.dns.empty()) findings.push_back(server_finding("dns", {.dns = wishes.dns}));
    if (wishes.proxy) findings.push_back(server_finding("proxy", {.proxy = wishes.proxy}));
    findings.push_back(proxy_finding(
        "login", variables_in(lines_of(facts.tree.text("/etc/environment"))), wishes));
    findings.push_back(proxy_finding(
        "service", variables_in(lines_of(run({{"systemctl", "show-environment"}}).out)), wishes));
  }
  if (is_cluster_member(facts.tree)) examine_runtime(facts, wishes, findings);
  return {findings, facts.sandbox_image};
}

}  // namespace airgap
