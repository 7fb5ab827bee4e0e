#include <fmt/format.h>

#include "agent/doctor/probes.hpp"
#include "agent/proofs/proofs.hpp"
#include "agent/setup/gather.hpp"
#include "core/address.hpp"
#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// systemd-resolved lists its upstream servers in this file.
constexpr const char* kResolvedServers = "/run/systemd/resolve/resolv.conf";

// The preferred address of each name that resolves. One getent call looks up all the names.
Strings first_addresses(const Strings& names, const char* database) {
  Strings argv{"getent", database};
  argv.insert(argv.end(), names.begin(), names.end());
  Strings addresses;
  for (const auto& line : lines_of(output_or_nothing(argv))) {
    // Only a name's first line has a third word.
    if (const Strings words = words_of(line); words.size() > 2) addresses.push_back(words[0]);
  }
  return addresses;
}

void prove_node_names(Prover& prover) {
  Strings names;
  Strings wanted;
  for (const Peer& peer : known_peers(prover.facts, prover.wishes)) {
    if (peer.address.empty() || peer.address == prover.wishes.address) continue;
    for (const auto& name : peer.names) {
      names.push_back(name);
      wanted.push_back(peer.address);
    }
  }
  if (names.empty() || first_addresses(names, "ahosts") == wanted) return;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Strings found = addresses_of_name(names[i]);
    if (!found.empty() && found[0] == wanted[i]) continue;
    return prover.fail(
        Subject::Hosts,
        fmt::format("{} resolves to {}, not to {}", names[i], found.empty() ? "nothing" : found[0],
                    wanted[i]),
        "see the line 'hosts:' of /etc/nsswitch.conf, or set settings.hosts to false");
  }
}

void prove_name_servers(Prover& prover) {
  const Tree& tree = prover.facts.tree;
  const Wishes& wishes = prover.wishes;
  Strings servers = name_servers_in(tree.text("/etc/resolv.conf"));
  const bool through_stub = !servers.empty() && servers[0] == "127.0.0.53";
  if (through_stub) servers = name_servers_in(tree.text(kResolvedServers));
  if (servers.empty() || !has(wishes.dns, servers[0])) {
    return prover.fail(
        Subject::Dns,
        fmt::format("{} asks {} first, not {}", through_stub ? "resolved" : "the resolver",
                    servers.empty() ? "no server" : servers[0], wishes.dns[0]),
        "see what writes /etc/resolv.conf there");
  }
  for (const ConfigLine& line : config_lines(tree, {"/etc/nsswitch.conf"})) {
    const Strings words = words_of(line.text);
    if (words[0] != "hosts:" || has(words, "dns") || has(words, "resolve")) continue;
    prover.add_rival(Subject::Dns, line);
    return prover.fail(Subject::Dns, "programs there ask no DNS server", "");
  }
  // The config's own names are the only ones that the server can be expected to know.
  Strings names = wishes.ntp;
  if (const auto proxy = Url::parse(wishes.proxy.value_or(""))) names.push_back(proxy->host);
  for (const auto& name : names) {
    if (is_address(name) || !addresses_of_name(name).empty()) continue;
    if (!look_up_at({wishes.dns[0], kDnsPort}, name)) continue;
    return prover.fail(
        Subject::Dns,
        fmt::format("{} knows {}, but programs there cannot resolve it", wishes.dns[0], name),
        "see 'resolvectl status' and /etc/nsswitch.conf there");
  }
  prover.pass(Subject::Dns);
}

}  // namespace

Strings addresses_of_name(const std::string& name) {
  Strings addresses;
  for (const auto& line : lines_of(output_or_nothing({"getent", "ahosts", name})))
    add_once(addresses, words_of(line).at(0));
  return addresses;
}

void prove_names(Prover& prover) {
  if (!prover.wishes.dns.empty()) prove_name_servers(prover);
  if (prover.wishes.hosts) prove_node_names(prover);
}

void prove_pod_resolver(Prover& prover) {
  const Tree& tree = prover.facts.tree;
  if (prover.wishes.dns.empty() || runtime_to_configure(prover.facts, prover.wishes).empty())
    return;
  if (Rancher::on(tree)) return prover.judge_by_files(Subject::PodDns);
  if (!tree.exists(kubelet_config_of(tree))) return;
  const std::string path = kubelet_resolver_of(tree);
  const Strings servers = name_servers_in(tree.text(path));
  if (servers == pod_name_servers(prover.facts, prover.wishes)) return prover.pass(Subject::PodDns);
  const bool is_stub = std::ranges::any_of(servers, is_loopback);
  prover.fail(Subject::PodDns,
              fmt::format("the kubelet gives pods {}, which names {}{}", path,
                          servers.empty() ? "no server" : join(servers, ", "),
                          is_stub ? "; in a pod a loopback address is the pod itself"
                                  : ", and not settings.dns alone"),
              "see 'systemctl cat kubelet' there. Then recreate the CoreDNS pods",
              is_stub ? "loopback-resolver" : nullptr);
}

}  // namespace airgap
