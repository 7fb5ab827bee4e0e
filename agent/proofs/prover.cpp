#include "agent/proofs/prover.hpp"

#include <fmt/format.h>

#include <array>

#include "core/proxy_settings.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// Where a subject stands in doctor's table, and the code of its usual fault.
struct Heading {
  Subject subject;
  Check check;
  Layer layer;
  const char* fault;
};
constexpr auto kHeadings = std::to_array<Heading>({
    {Subject::LoginLimit, Check::Limits, Layer::Login, "low-limit"},
    {Subject::ServiceLimit, Check::Limits, Layer::Service, "low-limit"},
    {Subject::RuntimeLimit, Check::Limits, Layer::Runtime, "low-limit"},
    {Subject::KernelLimit, Check::Limits, Layer::Service, "low-limit"},
    {Subject::Inotify, Check::Limits, Layer::Service, "low-inotify"},
    {Subject::LoginProxy, Check::Proxy, Layer::Login, "proxy-not-set"},
    {Subject::ServiceProxy, Check::Proxy, Layer::Service, "proxy-not-set"},
    {Subject::RuntimeProxy, Check::Proxy, Layer::Runtime, "proxy-not-set"},
    {Subject::AptProxy, Check::Proxy, Layer::Login, "proxy-not-set"},
    {Subject::Dns, Check::Dns, Layer::Login, "dns-not-used"},
    {Subject::Hosts, Check::Dns, Layer::Login, "wrong-node-address"},
    {Subject::PodDns, Check::Dns, Layer::Runtime, "wrong-resolver"},
    {Subject::Ntp, Check::Clock, Layer::Service, "ntp-not-followed"},
    {Subject::Pip, Check::Mirror, Layer::Login, "mirror-not-used"},
    {Subject::Uv, Check::Mirror, Layer::Login, "mirror-not-used"},
    {Subject::Apt, Check::Mirror, Layer::Login, "mirror-not-used"},
    {Subject::Images, Check::Mirror, Layer::Runtime, "mirror-not-used"},
});

const Heading& heading_of(Subject subject) {
  return *std::ranges::find(kHeadings, subject, &Heading::subject);
}

// Go prefers the upper-case name. k3s and RKE2 pass CONTAINERD_* variables on to containerd.
Variables as_runtime_reads(Variables variables) {
  Variables read;
  for (const std::string name : {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    for (const std::string& spelling : {lower(name), name, "CONTAINERD_" + name}) {
      if (!variables[spelling].empty()) read[name] = read[lower(name)] = variables[spelling];
    }
  }
  return read;
}

}  // namespace

void Prover::pass(Subject subject) {
  proofs.findings.push_back({heading_of(subject).check, heading_of(subject).layer});
}

void Prover::fail(Subject subject, const std::string& cause, const std::string& hint,
                  const char* fault) {
  Strings lines{cause};
  for (const Rival& rival : rivals_) {
    if (rival.subject == subject) add_once(lines, rival.text());
  }
  const Heading& heading = heading_of(subject);
  proofs.findings.push_back(
      {heading.check, heading.layer, fault != nullptr ? fault : heading.fault, join(lines, "; "),
       lines.size() > 1 ? "change or remove that line, then run 'sky-airgap node setup'"
                        : "run 'sky-airgap node setup'; if this stays, " + hint});
}

bool Prover::has_rival(Subject subject) const {
  return std::ranges::find(rivals_, subject, &Rival::subject) != rivals_.end();
}

void Prover::judge_by_files(Subject subject) {
  const auto decides = [&](const Rival& r) { return r.subject == subject && r.is_certain; };
  if (std::ranges::any_of(rivals_, decides)) fail(subject, "another file wins over ours", "");
}

void Prover::judge_proxy(Subject subject, Variables variables) {
  const bool is_runtime = subject == Subject::RuntimeProxy;
  if (is_runtime) variables = as_runtime_reads(variables);
  const char* who = is_runtime                       ? "the container runtime"
                    : subject == Subject::LoginProxy ? "a login"
                                                     : "a service";
  const char* hint = subject == Subject::LoginProxy
                         ? "look in the shell's start-up files, and for 'UsePAM no' in sshd_config"
                         : "see 'systemctl show-environment' and 'systemctl cat' of its unit there";
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}) {
    const std::string found = variables.contains(name) ? variables[name] : "";
    if (!wishes.proxy || trim(found, "/") == trim(*wishes.proxy, "/")) continue;
    return fail(subject,
                fmt::format("settings.proxy does not reach {}, whose {} is '{}'", who, name,
                            redact_credentials(found)),
                hint);
  }
  Strings inside = wishes.cluster_ranges;
  for (const auto& peer : known_peers(facts, wishes)) inside.push_back(peer.address);
  for (const auto& server : api_servers_of(facts.tree)) add_once(inside, server);
  const ProxySettings settings = proxy_settings_in(variables);
  std::erase_if(inside, [&](const std::string& range) {
    return range.empty() || !settings.swallows(range) || (!is_runtime && is_ipv6_range(range));
  });
  if (inside.empty()) return pass(subject);
  fail(subject,
       fmt::format("the no_proxy of {} lacks {}, so that traffic goes to the proxy", who,
                   join(inside, ", ")),
       wishes.proxy ? hint : "set settings.proxy, and remove any other no_proxy there",
       "proxy-swallows");
}

void Prover::judge_runtime_support() {
  if (!facts.offer || facts.offer->images.empty() || joins_our_cluster(facts, wishes)) return;
  const std::string name = unsupported_runtime_of(facts.tree);
  if (name.empty() || (wishes.is_head && !is_cluster_member(facts.tree))) return;
  proofs.findings.push_back(
      {Check::Mirror, Layer::Runtime, "unsupported-runtime",
       name + " is unsupported and was left untouched, so its pods do not get the bundle's images",
       "use containerd, k3s or RKE2 there, or set this node up from a bundle without images"});
}

Proofs prove_by_files(const Facts& facts, const Wishes& wishes) {
  Prover prover{facts, wishes};
  for (const Heading& heading : kHeadings) prover.judge_by_files(heading.subject);
  if (const std::string unit = runtime_to_configure(facts, wishes); wishes.proxy && !unit.empty())
    prover.judge_proxy(Subject::RuntimeProxy, unit_environment(facts.tree, unit));
  prover.judge_runtime_support();
  return prover.proofs;
}

}  // namespace airgap
