#pragma once

#include "agent/store/content.hpp"
#include "protocol/cluster.hpp"
#include "settings/containers/cluster_node.hpp"
#include "settings/engine/apply.hpp"

namespace airgap {

// Throws when this machine cannot become a member, and returns warnings.
Strings check_cluster_member(const MemberWishes& wishes);

// Prepares this machine for kubeadm, or updates its routes. Returns the number of changes.
std::size_t prepare_cluster_member(const MemberWishes& wishes, Machine& machine);

// Runs `kubeadm reset`, and undoes all that prepare_cluster_member did.
Strings reset_cluster_member(Machine& machine);

}  // namespace airgap
