#pragma once

#include "core/kubectl.hpp"
#include "node-setup/setup/fleet_session.hpp"

namespace airgap {

// The cluster as its admin: through the agent on a control plane or, when the fleet has none, with
// this machine's own kubectl.
class ClusterAdmin : public Kubectl {
 public:
  explicit ClusterAdmin(FleetSession& sessions)
      : ClusterAdmin(sessions, control_plane_of(sessions)) {}
  ClusterAdmin(const ClusterAdmin&) = delete;
  ClusterAdmin& operator=(const ClusterAdmin&) = delete;
  ~ClusterAdmin() override;

  Outcome attempt(const Strings& arguments, const ScratchFiles& files = {}) final;
  // Runs when this ends, and on a control plane also when the connection is lost.
  void run_at_end(const Strings& arguments);

 private:
  ClusterAdmin(FleetSession& sessions, NodeSession* control_plane);
  static NodeSession* control_plane_of(FleetSession& sessions);

  NodeSession* control_plane_;
  Strings at_end_;
};

// The cluster's node that runs on this machine; null when there is none.
const KubernetesNode* node_of(const NodeSession& session, const std::vector<KubernetesNode>& nodes);

}  // namespace airgap
