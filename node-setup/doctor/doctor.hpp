#pragma once

#include "node-setup/setup/rollout.hpp"

namespace airgap {

// Changing another user's process takes CAP_SYS_RESOURCE, which a pod lacks.
inline constexpr const char* kPrlimitNote =
    "'sudo prlimit' on a process of a pod's non-root user fails even when the limit is right, and "
    "that is harmless";

// One machine's results.
struct NodeDiagnosis {
  std::string host, hostname;
  std::optional<Error> error;  // It could not be examined.
  Findings findings;
};

struct Diagnosis {
  std::vector<NodeDiagnosis> nodes;
  Strings notes;
};

// Checks each node at each layer, with a probe pod on each when they form a cluster.
Diagnosis diagnose(const Fleet& fleet, const Assignment& assignment, Progress& progress);

// Keeps of each fault only the place where it starts: not the pod that inherits a runtime's fault,
// nor the healthy node that cannot reach a broken one. Charts and peers are matched by `host`.
void keep_root_causes(std::vector<NodeDiagnosis>& nodes);

}  // namespace airgap
