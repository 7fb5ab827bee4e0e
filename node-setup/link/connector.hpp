#pragma once

#include "node-setup/inventory.hpp"
#include "node-setup/link/agent_link.hpp"
#include "node-setup/link/agent_spread.hpp"

namespace airgap {

struct RunningAgent {
  std::unique_ptr<AgentLink> link;
  std::string peer_address;
  Login login;
};

// How the head reaches its machines. Any thread may call.
class Connector {
 public:
  virtual ~Connector() = default;
  virtual RunningAgent start_agent(const Node& node, AgentSpread& spread) = 0;
  // Logs in anew and tries what is at risk. Returns what this login gets.
  virtual Login log_in_again(const Node& node, Risk risk) = 0;
};

}  // namespace airgap
