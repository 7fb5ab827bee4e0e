#pragma once

#include "core/socket.hpp"
#include "core/text.hpp"

namespace airgap {

// Both ends of the test for a firewall: one node listens, and another connects.

// Until destroyed, listens at each endpoint where no other program does.
class PortStandIns {
 public:
  // Returns whether anything now listens there.
  bool cover(const Endpoint& endpoint);

 private:
  std::vector<Fd> listeners_;
};

// "ufw" or "firewalld" when that is turned on; else empty.
std::string active_firewall();

}  // namespace airgap
