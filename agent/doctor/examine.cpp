#include "agent/doctor/examine.hpp"

#include <fmt/format.h>

#include "agent/cluster/pods.hpp"
#include "agent/proofs/proofs.hpp"
#include "agent/setup/checks.hpp"
#include "agent/setup/gather.hpp"
#include "core/address.hpp"
#include "settings/containers/container_host.hpp"

namespace airgap {
namespace {

Finding server_finding(Check check, const Wishes& only) try {
  check_servers(only);
  return {check, Layer::Service};
} catch (const Error& error) {
  return {check, Layer::Service, fmt::format("dead-{}", name_of(check)), error.cause, error.remedy};
}

// Without settings.dns no proof covers DNS, but a loopback resolver still breaks pods.
Finding resolver_finding(const Facts& facts) {
  const std::string path = kubelet_resolver_of(facts.tree);
  const Strings servers = name_servers_in(facts.tree.text(path));
  const auto stub = std::ranges::find_if(servers, is_loopback);
  if (stub == servers.end()) return {Check::Dns, Layer::Runtime};
  return {Check::Dns, Layer::Runtime, "loopback-resolver",
          fmt::format(
              "the kubelet gives pods {}, which names {}; in a pod that address is the pod itself",
              path, *stub),
          "set settings.dns, run 'sky-airgap node setup', then recreate the CoreDNS pods"};
}

Finding clock_finding(std::chrono::milliseconds skew) {
  const auto seconds = std::chrono::abs(skew) / std::chrono::seconds{1};
  if (seconds <= kHarmfulSkewS) return {Check::Clock, Layer::Service};
  return {Check::Clock, Layer::Service, "clock-skew",
          fmt::format("its clock is {} s from the head's", seconds),
          "run 'sky-airgap node setup --set-clock'"};
}

Finding disk_finding(const Facts& facts, const Wishes& wishes) {
  const fs::path path = nearest_existing("/var/lib/kubelet");
  const std::uint64_t free = fs::space(path).available;
  const std::uint64_t reserve = reserve_bytes(facts, wishes, path);
  if (free >= reserve) return {Check::Disk, Layer::Service};
  return {Check::Disk, Layer::Service, "disk-low",
          fmt::format("{} has {} free; the kubelet evicts pods below {}", path.string(),
                      human_size(free), human_size(reserve)),
          "free " + human_size(reserve - free) + " there"};
}

void examine_runtime(Prover& prover) {
  const Facts& facts = prover.facts;
  Findings& findings = prover.proofs.findings;
  const auto limit = runtime_limit();
  if (!limit) {
    findings.push_back({Check::Pods, Layer::Runtime, "runtime-down",
                        "the container runtime does not run",
                        "see 'journalctl -u " + runtime_unit_of(facts.tree) + "' there"});
    return;
  }
  if (!prover.wishes.nofile) findings.push_back(judge_limit(Layer::Runtime, *limit, std::nullopt));
  if (!prover.wishes.proxy)
    prover.judge_proxy(Subject::RuntimeProxy, runtime_environment().value_or(Variables{}));
  if (prover.wishes.dns.empty() && facts.tree.exists(kubelet_config_of(facts.tree)))
    findings.push_back(resolver_finding(facts));
}

}  // namespace

Examination examine_machine(const Examine& request) {
  const auto& [wishes, login, head_time_ms] = request;
  const auto clock_skew = skew_from(head_time_ms);
  Facts facts;
  gather_live_facts(facts);
  gather_image_facts(facts);
  if (const auto content = Content::installed(facts.tree)) facts.offer = content->offer();
  Prover prover{facts, wishes};
  Findings& findings = prover.proofs.findings;
  findings = {clock_finding(clock_skew), disk_finding(facts, wishes)};
  prove_settings(prover, login);

  // The remaining checks cover things that we do not configure but that can still break pods.
  if (!wishes.is_head) {
    if (!wishes.dns.empty()) findings.push_back(server_finding(Check::Dns, {.dns = wishes.dns}));
    if (wishes.proxy) {
      findings.push_back(server_finding(Check::Proxy, {.proxy = wishes.proxy}));
    } else {
      prover.judge_proxy(Subject::LoginProxy, login.variables);
      prover.judge_proxy(Subject::ServiceProxy, service_environment());
    }
  }
  if (const std::string other = unsupported_runtime_of(facts.tree); !other.empty()) {
    prover.proofs.notes.push_back(other + " is unsupported, and was not examined");
  } else if (is_cluster_member(facts.tree)) {
    examine_runtime(prover);
  }
  if (!facts.sandbox_image.empty()) install_agent(facts.tree);  // The probe pod mounts it.
  return {prover.proofs, facts.sandbox_image, installed_agent_path(),
          installed_mirror_config(facts.tree).value_or(MirrorConfig{}).port};
}

}  // namespace airgap
