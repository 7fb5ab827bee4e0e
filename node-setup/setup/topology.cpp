#include "node-setup/setup/topology.hpp"

#include <map>

#include "core/address.hpp"

namespace airgap {

Placement place(const FoundNode& node, const std::string& head, const std::string& own_identity) {
  if (!node.greeting) return {.address = is_address(node.host) ? node.host : ""};
  Strings addresses;
  Strings beside_head;
  for (const auto& range : node.greeting->addresses) {
    addresses.push_back(without_prefix(range));
    const auto subnet = AddressRange::parse(range);
    if (subnet && subnet->covers(head)) beside_head.push_back(addresses.back());
  }
  if (has(addresses, head)) return {true, head};
  // Only `head` can tell which of the head's interfaces is the private one.
  if (node.greeting->identity == own_identity) return {true, ""};
  if (!beside_head.empty() && !has(beside_head, node.peer_address)) return {false, beside_head[0]};
  return {false, has(addresses, node.peer_address) ? node.peer_address : ""};
}

std::vector<Peer> peers_of(const std::vector<FoundNode>& nodes, const std::string& head,
                           const std::string& own_identity) {
  std::vector<Peer> peers;
  std::map<std::string, int> claims;
  for (const auto& node : nodes) {
    Peer peer{.address = place(node, head, own_identity).address, .host = node.host};
    const std::string hostname = node.greeting ? node.greeting->hostname : "";
    for (const std::string& name : {hostname, hostname.substr(0, hostname.find('.')), node.host}) {
      if (is_host_name(name) && !name.starts_with("localhost")) add_once(peer.names, name);
    }
    for (const auto& name : peer.names) ++claims[name];
    peers.push_back(std::move(peer));
  }
  for (auto& peer : peers) {
    std::erase_if(peer.names, [&](const std::string& name) { return claims[name] > 1; });
  }
  return peers;
}

}  // namespace airgap
