#pragma once

#include "cli/commands/commands.hpp"
#include "node-setup/setup/rollout.hpp"

namespace airgap {

enum class NodeTask : std::uint8_t { Setup, DryRun, Status, Rollback, Remove };

// Prints what a node command found and did.
CommandResult print_reports(NodeTask task, const Reports& reports, const CommonOptions& common);

}  // namespace airgap
