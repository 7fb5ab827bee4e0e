#pragma once

#include "node-setup/relay/chain.hpp"
#include "node-setup/relay/head_supply.hpp"

namespace airgap {

// Brings a bundle's blobs to every node, in about the time of one copy.
class Delivery {
 public:
  // For nodes that have been assessed. Has each node join the relay.
  Delivery(FleetSession& sessions, const Assignment& assignment, std::uint16_t relay_port);

  // On the node's own thread. Returns when its store is complete; it goes on serving its peers.
  void fill(NodeSession& session);
  void lose(const NodeSession& session);  // The node has failed, and no longer serves peers.

  // Call these two after all nodes are done.
  // A node that sent wrong bytes may be serving them to its own clients too.
  void check_store_if_suspect(NodeSession& session) const;
  // Adds to each node's report what slowed its copy down.
  void add_notes();

 private:
  class NodeTransfer;
  struct Recipient {
    NodeSession* session = nullptr;
    Endpoint relay;  // The port is 0 when it serves no one.
    std::vector<CargoPlace> needs;
    Receipt receipt;
    std::set<std::size_t> parents;
  };

  std::size_t number_of(const NodeSession& session) const;

  HeadSupply supply_;
  std::uint16_t relay_port_;
  std::vector<Recipient> recipients_;  // Indexed by the chain's member number.
  std::mutex mutex_;
  std::optional<Chain> chain_;
};

}  // namespace airgap
