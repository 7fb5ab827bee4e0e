#pragma once

#include "node-setup/setup/fleet_session.hpp"

namespace airgap {

struct ClusterNodeInfo {
  std::string name, address, version, pod_subnet;
  bool ready = false, control_plane = false, runs_pods = true;
  std::string accelerator;
  std::uint64_t accelerator_count = 0;  // Allocatable.
};
std::vector<ClusterNodeInfo> nodes_in(const nlohmann::json& node_list);

// The cluster as its admin: through the agent on a control plane or, when the fleet has none, with
// this machine's own kubectl.
class Kubectl {
 public:
  explicit Kubectl(FleetSession& sessions);

  Outcome attempt(const Strings& arguments, const ScratchFiles& files = {});
  // Both throw Code::ClusterFailed.
  std::string run(const Strings& arguments, const ScratchFiles& files = {});
  nlohmann::json get(Strings arguments);
  std::vector<ClusterNodeInfo> nodes();

  // Runs when this ends, and on a control plane also when the connection is lost.
  void run_at_end(const Strings& arguments);
  ~Kubectl();
  Kubectl(const Kubectl&) = delete;
  Kubectl& operator=(const Kubectl&) = delete;

 private:
  Strings command(const Strings& arguments) const;

  NodeSession* control_plane_ = nullptr;
  Strings at_end_;
};

// The cluster's node that runs on this machine; null when there is none.
const ClusterNodeInfo* node_of(const NodeSession& session,
                               const std::vector<ClusterNodeInfo>& nodes);

}  // namespace airgap
