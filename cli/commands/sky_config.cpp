#include "cli/commands/sky_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal/diff.hpp"
#include "core/address.hpp"
#include "core/files.hpp"
#include "core/proxy_settings.hpp"
#include "settings/host/proxy.hpp"

namespace airgap {
namespace {

// Returns whether both the pod range and the service range were found.
bool find_cluster_ranges(const std::vector<KubernetesNode>& nodes, Strings& ranges) {
  const ClusterSpec usual;
  for (const auto& node : nodes) {
    for (const auto& range : node.pod_ranges) add_once(ranges, range);
  }
  if (!nodes.empty()) {
    for (const auto& pool : view_calico_pools()) add_once(ranges, pool);
    widen_to_cover(ranges, view_pod_addresses());
  }
  const Strings services = nodes.empty() ? Strings{} : view_service_ranges();
  const bool found = !ranges.empty() && !services.empty();
  if (ranges.empty()) ranges.push_back(usual.pod_cidr);
  for (const auto& range : services.empty() ? Strings{usual.service_cidr} : services)
    add_once(ranges, range);
  return found;
}

fs::path back_up_sky_config(const fs::path& file, const std::string& bytes) {
  const auto mode = static_cast<mode_t>(fs::status(file).permissions());
  for (int number = 1;; ++number) {
    fs::path backup = fmt::format("{}.backup-{}", file.string(), number);
    if (fs::exists(fs::symlink_status(backup))) continue;
    write_atomically(backup, bytes, mode);
    return backup;
  }
}

void create_sky_config(fs::path file, const std::string& bytes) {
  // A symlink may lead to a file that is yet to be made.
  if (fs::is_symlink(file)) file = file.parent_path() / fs::read_symlink(file);
  fs::create_directories(fs::absolute(file).parent_path());
  write_atomically(file, bytes, 0600);
}

std::string sky_config_diff(const fs::path& file, const std::optional<std::string>& before,
                            const SkyConfigMerge& merge) {
  PathChange change{.path = file, .after = Entry{Entry::Kind::File, merge.bytes}};
  if (before) change.before = Entry{Entry::Kind::File, *before};
  std::string diff = diff_of({.what = std::move(change)});
  for (const auto& login : merge.review.secrets) diff = replace_all(diff, login + "@", "***@");
  return diff;
}

}  // namespace

SkyConfigWishes sky_config_wishes(const Config& config) {
  SkyConfigWishes wishes{.mirror_port = config.wishes.mirror_port,
                         .proxy = config.wishes.proxy,
                         .nodes = view_nodes().value_or(std::vector<KubernetesNode>{})};
  std::vector<Peer> peers;
  peers.reserve(config.nodes.size());
  for (const auto& node : config.nodes) peers.push_back({.names = {node.host}});
  for (const auto& node : wishes.nodes) {
    for (const auto& address : node.addresses) peers.push_back({address, {node.name}});
  }
  Wishes site = config.wishes;
  if (site.cluster_ranges.empty())
    wishes.ranges_guessed = !find_cluster_ranges(wishes.nodes, site.cluster_ranges);
  std::erase_if(site.cluster_ranges, is_ipv6_range);  // httpx refuses them in no_proxy.
  wishes.direct_hosts = direct_hosts(peers, site);
  return wishes;
}

bool SkyConfigResult::ok() const { return std::ranges::none_of(conflicts, &SkyConflict::fatal); }

SkyConfigResult apply_sky_config(const fs::path& file, const SkyConfigWishes& wishes,
                                 SkyConfigMode mode) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw Error{Code::Config, fmt::format("'{}' is not a file", file.string()),
                "name SkyPilot's config.yaml with --config"};
  }
  const auto before = read_file_if_present(file);
  const SkyConfigMerge merge = merge_sky_config(before.value_or(""), file, wishes);
  const bool dry_run = mode == SkyConfigMode::DryRun;
  SkyConfigResult result{.file = file,
                         .dry_run = dry_run,
                         .additions = merge.review.additions,
                         .conflicts = dry_run ? merge.review.conflicts : merge.conflicts_left,
                         .notes = merge.review.notes};
  if (!result.changed()) {
    result.stale_controllers.emplace();
    return result;
  }
  if (dry_run) {
    result.diff = sky_config_diff(file, before, merge);
  } else if (before) {
    result.backup = back_up_sky_config(file, *before);
    rewrite_file(file, merge.bytes);
  } else {
    create_sky_config(file, merge.bytes);
  }
  // If kubectl listed no nodes, do not wait for it again to list pods.
  if (const auto pods = wishes.nodes.empty() ? std::nullopt : view_pods(kSkyClusterLabel))
    result.stale_controllers = sky_controllers_among(*pods);
  return result;
}

}  // namespace airgap
