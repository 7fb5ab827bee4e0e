#include <fmt/format.h>

#include <algorithm>

#include "core/address.hpp"
#include "settings/engine/block.hpp"
#include "settings/neighbours/rivals.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kHostsPath = "/etc/hosts";
// Remembers the nodes, so that one that is down, or left out by --limit, stays in /etc/hosts.
constexpr const char* kPeersPath = "/etc/sky-airgap/nodes";

std::vector<Peer> parse_hosts(std::string_view text) {
  std::vector<Peer> entries;
  for (const auto& line : lines_of(text)) {
    const Strings words = words_of(line.substr(0, line.find('#')));
    if (words.size() > 1) {
      entries.push_back(
          {words[0], {words.begin() + 1, words.end()}, std::string{trim(split(line, '#').back())}});
    }
  }
  return entries;
}

bool share_a_name(const Peer& left, const Peer& right) {
  return std::ranges::any_of(left.names, [&](const auto& name) { return has(right.names, name); });
}

// With manage_etc_hosts, cloud-init writes the file anew from its template at each boot. User data
// may turn that on, so for a system that has not booted yet it cannot be ruled out.
std::vector<fs::path> cloud_init_templates(const Facts& facts) {
  const Tree& tree = facts.tree;
  const auto turns_it_on = [](const ConfigLine& line) {
    return line.text.starts_with("manage_etc_hosts") && !contains(lower(line.text), "false");
  };
  const bool managed =
      !facts.live || contains(tree.text(kHostsPath), "manage_etc_hosts") ||
      std::ranges::any_of(config_lines(tree, {"/etc/cloud/cloud.cfg"}), turns_it_on) ||
      std::ranges::any_of(config_lines(tree, paths_matching(tree, "/etc/cloud/cloud.cfg.d/*.cfg")),
                          turns_it_on);
  if (!managed) return {};
  return paths_matching(tree, "/etc/cloud/templates/hosts.debian.tmpl");
}

}  // namespace

std::vector<Peer> known_peers(const Facts& facts, const Wishes& wishes) {
  std::vector<Peer> peers = wishes.peers;
  const auto earlier = parse_hosts(facts.tree.text(kPeersPath));
  for (Peer& peer : peers) {
    if (!peer.address.empty() && !peer.names.empty()) continue;
    const auto found = std::ranges::find_if(earlier, [&](const Peer& entry) {
      return entry.host == peer.host || entry.address == peer.address || share_a_name(entry, peer);
    });
    if (found != earlier.end()) peer = *found;
  }
  // The head may be there twice: under its name, and as the address in `head`.
  std::set<std::string> seen;
  std::erase_if(peers, [&](const Peer& peer) {
    return !peer.address.empty() && !seen.insert(peer.address).second;
  });
  return peers;
}

void plan_hosts(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!wishes.hosts && !wishes.proxy) return;
  std::string body;
  std::string record;
  for (const auto& peer : known_peers(facts, wishes)) {
    if (peer.address.empty() || peer.names.empty()) continue;
    body += fmt::format("{} {}\n", peer.address, join(peer.names, " "));
    record += fmt::format("{} {} # {}\n", peer.address, join(peer.names, " "), peer.host);
  }
  if (body.empty()) return;
  draft.drop_in(kPeersPath, record);
  if (!wishes.hosts) return;
  draft.block(kHostsPath, body);
  for (const fs::path& file : cloud_init_templates(facts)) draft.block(file, body);
}

// If a name has two addresses, the routes decide which one is used, so these rivals are uncertain.
Rivals hosts_rivals(const Facts& facts, const Wishes& wishes) {
  if (!wishes.hosts) return {};
  Rivals rivals;
  const std::vector<Peer> peers = known_peers(facts, wishes);
  const Strings ours = lines_of(block_in(facts.tree.text(kHostsPath)).value_or(""));
  for (const ConfigLine& line : config_lines(facts.tree, {kHostsPath})) {
    if (has(ours, line.text)) continue;
    for (const Peer& entry : parse_hosts(line.text)) {
      const auto contradicts = [&](const Peer& peer) {
        return !peer.address.empty() && peer.address != entry.address &&
               share_a_name(entry, peer) &&
               !(is_loopback(entry.address) && peer.address == wishes.address);
      };
      if (std::ranges::any_of(peers, contradicts)) rivals.push_back({Subject::Hosts, line, false});
    }
  }
  return rivals;
}

}  // namespace airgap
