#pragma once

#include "cli/commands/commands.hpp"
#include "cli/terminal/complaints.hpp"
#include "cli/terminal/console.hpp"
#include "node-setup/setup/rollout.hpp"

namespace airgap {

// What the commands that visit nodes share.

Fleet fleet_of(const Config& config, const FleetOptions& options, Console& console);

// The console and its progress bars are destroyed before the result is printed.
auto with_fleet(const Config& config, const FleetOptions& options, auto&& work) {
  Console console;
  return work(fleet_of(config, options, console), console);
}

// `named` is --bundle. Absent when there is none and the config asks for none.
std::optional<BundleFile> bundle_for(const Config& config, const std::string& named);

// Prints the next step after a successful setup.
void print_next_when_ready(const CommonOptions& common, const Config& config);

}  // namespace airgap
