#pragma once

#include "node-setup/setup/fleet_session.hpp"

namespace airgap {

struct PortReport {
  Findings findings;  // Blocked ports that the cluster or SkyPilot needs.
  Strings notes;      // Blocked ports that are optional.
};

// Has another machine of the LAN connect to each port that a node needs. Each blocked one is named,
// with the rule that opens it.
std::map<const NodeSession*, PortReport> probe_firewalls(FleetSession& sessions,
                                                         const Wishes& wishes,
                                                         std::uint16_t relay_port);

// Fails each node that has a needed port blocked.
void require_open_ports(FleetSession& sessions, const Wishes& wishes, std::uint16_t relay_port);

}  // namespace airgap
