#pragma once

#include "cli/commands/commands.hpp"
#include "node-setup/setup/rollout.hpp"

namespace airgap {

enum class NodeTask : std::uint8_t { Setup, DryRun, Status, Rollback, Remove };

// Prints what a node command found and did, and returns its exit status.
int print_reports(NodeTask task, const Reports& reports, const CommonOptions& common);

}  // namespace airgap
