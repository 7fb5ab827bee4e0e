#include <fmt/format.h>

#include <algorithm>

#include "core/address.hpp"
#include "settings/block.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kHostsPath = "/etc/hosts";
// So that a node which is down, or left out by --limit, does not vanish from the others' files.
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
  const std::string text = facts.tree.text(kHostsPath);
  const auto theirs = parse_hosts(without_block(text));
  std::string body;
  std::string record;
  for (const auto& peer : known_peers(facts, wishes)) {
    if (peer.address.empty() || peer.names.empty()) continue;
    body += fmt::format("{} {}\n", peer.address, join(peer.names, " "));
    record += fmt::format("{} {} # {}\n", peer.address, join(peer.names, " "), peer.host);
    for (const auto& entry : theirs) {
      if (wishes.hosts && entry.address != peer.address && !is_loopback(entry.address) &&
          share_a_name(entry, peer)) {
        draft.note(fmt::format("/etc/hosts also gives {} the address {}; remove that line",
                               peer.names[0], entry.address));
      }
    }
  }
  if (body.empty()) return;
  draft.drop_in(kPeersPath, record);
  if (wishes.hosts) draft.block(kHostsPath, body);
}

}  // namespace airgap
