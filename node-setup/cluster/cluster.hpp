#pragma once

#include "node-setup/cluster/admin.hpp"
#include "node-setup/cluster/spec.hpp"

namespace airgap {

struct ClusterOutcome {
  Reports reports;  // `changes_made` marks the nodes that joined, or were reset.
  std::vector<KubernetesNode> nodes;
  std::string kubeconfig;  // The admin's, for the head's private address.
};

// Builds the cluster with kubeadm, or joins the blades that it lacks. Needs `assignment.bundle`.
ClusterOutcome bring_cluster_up(const Fleet& fleet, const Assignment& assignment,
                                const ClusterSpec& spec, Progress& progress);

std::vector<KubernetesNode> read_cluster(const Fleet& fleet, Progress& progress);

// `confirm` is asked, with the members' hosts, before anything changes.
Reports reset_cluster(const Fleet& fleet, const std::function<bool(const Strings&)>& confirm,
                      Progress& progress);

// Throws Code::ForeignCluster when a machine is in a cluster that we did not build.
void require_our_cluster(FleetSession& sessions);

}  // namespace airgap
