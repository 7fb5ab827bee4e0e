#pragma once

#include "node-setup/relay/head_supply.hpp"

namespace airgap {

// Sends one node what it needs over its SSH link. Keeps little in flight, so that the node soon
// sees a new order, and the head's link keeps room for the other nodes' messages.
class HeadFeed {
 public:
  // `needs` are the node's at the start of the run, and `start` is its answer to the order.
  HeadFeed(HeadSupply& supply, const std::vector<CargoPlace>& needs, const Receipt& start);

  void send_more(AgentLink& link, const Receipt& latest);

 private:
  std::string next_pieces(std::uint64_t most_bytes);

  HeadSupply& supply_;
  const std::vector<CargoPlace>& needs_;
  CargoPlace next_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::uint64_t received_before_, sent_bytes_ = 0;
  std::uint64_t header_bytes_ = 0;  // Headers of tiny blobs, sent since the node last caught up.
};

}  // namespace airgap
