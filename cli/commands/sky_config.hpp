#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/config/config.hpp"
#include "skypilot/config/merge.hpp"

namespace airgap {

// Asks this machine's kubectl about the nodes, and goes on if it does not answer. For pods with no
// mirror, reset `mirror_port`.
SkyConfigWishes sky_config_wishes(const Config& config);

struct SkyConfigResult {
  fs::path file, backup;  // No backup is made of a file that is new or unchanged.
  bool dry_run = false;
  std::vector<SkyAddition> additions;
  std::vector<SkyConflict> conflicts;  // With their lines in the file as it now is.
  Strings notes;
  std::string diff;  // Of a dry run.
  // Controllers that still run with the old config; absent when kubectl could not tell.
  std::optional<Strings> stale_controllers;

  bool changed() const { return !additions.empty(); }
  bool ok() const;  // No conflict is fatal.
};

enum class SkyConfigMode : std::uint8_t { Write, DryRun };

// Merges, backs up and writes. Throws Code::Config for a file that it cannot read or edit.
SkyConfigResult apply_sky_config(const fs::path& file, const SkyConfigWishes& wishes,
                                 SkyConfigMode mode);

void print_sky_config(const SkyConfigResult& result);
nlohmann::json sky_config_json(const SkyConfigResult& result);

}  // namespace airgap
