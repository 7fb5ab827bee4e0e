#pragma once

#include "protocol/node.hpp"

namespace airgap {

// What this machine knows of the cluster that it is in.
Membership read_membership(const Tree& tree = Tree{});

// Where a cluster keeps its network, storage and device plugins.
bool is_system_namespace(const std::string& name);

}  // namespace airgap
