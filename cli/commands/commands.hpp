#pragma once

#include <optional>
#include <string>

#include "cli/config/config.hpp"
#include "core/progress.hpp"
#include "node-setup/setup/rollout.hpp"
#include "wheelhouse/mirror/misses.hpp"

namespace airgap {

// Commands that `up` builds on return this instead of a plain exit status.
struct CommandResult {
  bool ok = true;
  Json json;  // With --json, which the caller prints. Without it, the command has printed text.
};

struct CommonOptions {
  std::string config_file = "airgap.yaml";
  bool json = false;
  bool names_next_step = true;
};

struct FleetOptions {
  std::string limit, root;
  bool accept_new = false;
  bool yes = false;
};

struct BundleArguments {
  std::string output, lock_file, since, key_file, part_size;
  Strings reuse;
  bool locked = false;
  bool allow_unknown = false;
  bool dry_run = false;
  bool with_self = false;
  bool keep_unchanged = false;
  std::optional<Strings> update;
  std::optional<std::string> add_missing;  // A saved status; empty to ask the nodes.
};

struct UpArguments {
  std::string bundle;
  BundleArguments bundling;
};

// Of `verify`, `inspect` and `serve`.
struct ReaderArguments {
  std::string bundle, old_bundle, listen, authority_file;
  Strings trust;
  bool sbom = false;
};

struct TaskArguments {
  std::string file;
  bool https = false;
  std::string bundle;
  Strings secrets, shared_paths, allowed_hosts;
  int setup_seconds = 3600, run_seconds = 300;
};

struct SetupArguments {
  std::string bundle;
  bool dry_run = false;
  bool set_clock = false;
  bool verify = false;
};

struct DoctorArguments {
  std::string bundle, log_file;
};

struct SkySetupArguments {
  std::string bundle;
  bool install = false;
  bool undo = false;
};

struct SkyConfigArguments {
  std::string file;  // Empty: the one that SkyPilot reads.
  bool dry_run = false;
  bool no_mirror = false;
};

int init_command(const CommonOptions& common, const std::string& nodes);
CommandResult up_command(const CommonOptions& common, const FleetOptions& fleet,
                         UpArguments arguments);
CommandResult bundle_command(const CommonOptions& common, const BundleArguments& arguments);
int verify_command(const CommonOptions& common, const ReaderArguments& arguments);
int inspect_command(const CommonOptions& common, const ReaderArguments& arguments);
int serve_command(const CommonOptions& common, const ReaderArguments& arguments);
int keygen_command(const CommonOptions& common, const std::string& name);
int task_scan_command(const CommonOptions& common, const TaskArguments& arguments);
int task_record_command(const CommonOptions& common, const TaskArguments& arguments);
int task_rehearse_command(const CommonOptions& common, const TaskArguments& arguments);
CommandResult node_setup_command(const CommonOptions& common, const FleetOptions& fleet,
                                 const SetupArguments& arguments);
CommandResult node_status_command(const CommonOptions& common, const FleetOptions& fleet,
                                  const SetupArguments& arguments);
CommandResult node_rollback_command(const CommonOptions& common, const FleetOptions& fleet,
                                    const RollBack& arguments);
CommandResult node_remove_command(const CommonOptions& common, const FleetOptions& fleet,
                                  const RollBack& arguments);
CommandResult sky_setup_command(const CommonOptions& common, const SkySetupArguments& arguments);
CommandResult cluster_up_command(const CommonOptions& common, const FleetOptions& fleet,
                                 const std::string& bundle);
int cluster_status_command(const CommonOptions& common, const FleetOptions& fleet);
int cluster_reset_command(const CommonOptions& common, const FleetOptions& fleet);
int sky_config_command(const CommonOptions& common, const SkyConfigArguments& arguments);
CommandResult doctor_command(const CommonOptions& common, const FleetOptions& fleet,
                             const DoctorArguments& arguments);

// The value of --split.
std::optional<std::uint64_t> part_bytes_in(const std::string& text);

// Warns of each node that does not answer.
class Console;
std::vector<Miss> misses_of_nodes(const Config& config, Console& console);

}  // namespace airgap
