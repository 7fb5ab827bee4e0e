#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/node_output.hpp"

namespace airgap {
namespace {

KnownHosts::Confirm confirmation(const FleetOptions& options, Console& console) {
  return [accept_new = options.accept_new, &console](const Endpoint& host, const HostKey& key) {
    const std::string news =
        fmt::format("{} is a new host, with the key\n  {} {}", Node{host.host, host.port}.label(),
                    key.type(), key.fingerprint());
    if (!accept_new) return console.confirm(news + "\nTrust it?");
    console.say(news);
    return true;
  };
}

Fleet fleet_of(const Config& config, const FleetOptions& options, Console& console) {
  Fleet fleet{.nodes = config.nodes,
              .selected = options.limit.empty() ? std::vector<bool>(config.nodes.size(), true)
                                                : select_nodes(config.nodes, options.limit),
              .agent = own_executable().parent_path() / "sky-airgap-agent",
              .known_hosts = config.known_hosts,
              .confirm_host = confirmation(options, console)};
  if (!options.root.empty()) {
    fleet.root = options.root;
  } else if (config.nodes.empty()) {
    throw Error{Code::Config, fmt::format("{}: there are no nodes", config.file.string()),
                "list the blades under 'nodes:', or act on a mounted system with --root"};
  }
  return fleet;
}

// The console is gone, and its bars with it, before the reports are printed.
Reports with_fleet(const Config& config, const FleetOptions& options,
                   const std::function<Reports(const Fleet&, Progress&)>& work) {
  Console console;
  return work(fleet_of(config, options, console), console);
}

std::optional<BundleFile> bundle_for(const Config& config, const std::string& named) {
  if (named.empty() && !config.wants_bundle()) return {};
  BundleFile bundle{named.empty() ? config.beside(kDefaultBundleName) : fs::path{named}};
  bundle.require_complete();
  return bundle;
}

}  // namespace

int node_setup_command(const CommonOptions& common, const FleetOptions& fleet,
                       const SetupArguments& arguments) {
  const Config config = Config::load(common.config_file);
  const auto bundle = bundle_for(config, arguments.bundle);
  Assignment assignment{config.wishes, bundle ? &*bundle : nullptr};
  assignment.wishes.set_clock = arguments.set_clock;
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Progress& progress) {
    return (arguments.dry_run ? preview_setup : set_up_nodes)(nodes, assignment, progress);
  });
  return print_reports(arguments.dry_run ? NodeTask::DryRun : NodeTask::Setup, reports, common);
}

int node_status_command(const CommonOptions& common, const FleetOptions& fleet,
                        const std::string& bundle_file) {
  const Config config = Config::load(common.config_file);
  const bool at_hand = !bundle_file.empty() || fs::exists(config.beside(kDefaultBundleName));
  const auto bundle = at_hand ? bundle_for(config, bundle_file) : std::nullopt;
  const Assignment assignment{config.wishes, bundle ? &*bundle : nullptr, config.wants_bundle()};
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Progress& progress) {
    return read_status(nodes, assignment, progress);
  });
  return print_reports(NodeTask::Status, reports, common);
}

int node_rollback_command(const CommonOptions& common, const FleetOptions& fleet,
                          const RollbackArguments& arguments) {
  // The journal alone says what to undo, so a mounted system needs no config.
  const Config config = fleet.root.empty() ? Config::load(common.config_file) : Config{};
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Progress& progress) {
    return roll_back_nodes(nodes, arguments.keep_edited ? OnEdited::Keep : OnEdited::Refuse,
                           progress);
  });
  return print_reports(NodeTask::Rollback, reports, common);
}

std::vector<Miss> misses_of_nodes(const Config& config, Console& console) {
  const Reports reports = read_misses(fleet_of(config, {}, console), console);
  std::vector<Miss> misses;
  std::size_t failed = 0;
  for (const auto& report : reports) {
    misses.insert(misses.end(), report.misses.begin(), report.misses.end());
    if (!report.error) continue;
    if (++failed == reports.size()) throw Error{*report.error};
    console.warn(
        fmt::format("the misses of {} are left out: {}", report.host, report.error->cause));
  }
  return misses;
}

}  // namespace airgap
