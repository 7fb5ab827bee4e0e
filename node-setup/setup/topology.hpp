#pragma once

#include "protocol/node.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// A node as the head found it. One that was not reached has only its host.
struct FoundNode {
  std::string host;  // As airgap.yaml has it.
  std::string peer_address;
  std::optional<Greeting> greeting;
};

struct Placement {
  bool is_head = false;
  std::string address;  // On the private LAN; empty when that is not known.
};

// `head` is the configured address, or empty. `own_identity` is that of the machine we run on.
Placement place(const FoundNode& node, const std::string& head, const std::string& own_identity);

// A name that several nodes claim, as clones do, is left out.
std::vector<Peer> peers_of(const std::vector<FoundNode>& nodes, const std::string& head,
                           const std::string& own_identity);

}  // namespace airgap
