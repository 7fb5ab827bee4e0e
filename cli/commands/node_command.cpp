#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/fleet.hpp"
#include "cli/terminal/node_output.hpp"
#include "cli/terminal/output.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {
namespace {

// A common mistake is to add a package and forget `bundle`. Only plain names can be checked here.
void warn_if_stale(const BundleRequest& request, const BundleFile& bundle, Progress& progress) {
  std::set<std::string> bundled;
  for (const auto& artifact : bundle.manifest().artifacts)
    bundled.insert(normalize_python_name(artifact.name));
  for (const WantedList* list : {&request.pip, &request.conda}) {
    for (const auto& [text, origin] : *list) {
      const std::string name = text.substr(0, text.find_first_of("=<>~![ "));
      if (!is_word(name, "-_") || name.starts_with('-') || contains(text, ";") ||
          bundled.contains(normalize_python_name(name)))
        continue;
      progress.warn(origin.says(name + " is not in the bundle; run 'sky-airgap bundle' again"));
    }
  }
}

bool approve(const RollbackPlan& plan, Console& console) {
  const std::string setup =
      fmt::format("the setup of {:%F %T} UTC on {}",
                  fmt::gmtime(static_cast<std::time_t>(plan.run / 1000)), join(plan.hosts, ", "));
  if (plan.silent_hosts.empty()) {
    console.say("Undoing " + setup + ".");
    return true;
  }
  return console.confirm(fmt::format("No answer from {}, which may have a later setup.\nUndo {}?",
                                     join(plan.silent_hosts, ", "), setup));
}

}  // namespace

CommandResult node_setup_command(const CommonOptions& common, const FleetOptions& fleet,
                                 const SetupArguments& arguments) {
  const Config config = Config::load(common.config_file);
  const auto bundle = bundle_for(config, arguments.bundle);
  Assignment assignment{config.wishes, bundle ? &*bundle : nullptr};
  assignment.wishes.set_clock = arguments.set_clock;
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Progress& progress) {
    if (bundle) warn_if_stale(config.bundle, *bundle, progress);
    return (arguments.dry_run ? preview_setup : set_up_nodes)(nodes, assignment, progress);
  });
  CommandResult result =
      print_reports(arguments.dry_run ? NodeTask::DryRun : NodeTask::Setup, reports, common);
  if (!result.ok || common.json || !fleet.root.empty()) return result;
  const char* next = arguments.dry_run    ? "node setup"
                     : config.cluster     ? "cluster up"
                     : config.sky.version ? "sky setup"
                                          : "doctor";
  const bool reads_bundle = !arguments.bundle.empty() && next != std::string_view{"doctor"};
  print_next(common, next, reads_bundle ? " --bundle " + shell_quoted(arguments.bundle) : "");
  return result;
}

CommandResult node_status_command(const CommonOptions& common, const FleetOptions& fleet,
                                  const SetupArguments& arguments) {
  const Config config = Config::load(common.config_file);
  const std::string& bundle_file = arguments.bundle;
  const bool at_hand = !bundle_file.empty() || fs::exists(config.beside(kDefaultBundleName));
  const auto bundle = at_hand ? bundle_for(config, bundle_file) : std::nullopt;
  Assignment assignment{config.wishes, bundle ? &*bundle : nullptr, config.wants_bundle(),
                        arguments.verify};
  if (bundle && bundle_file.empty()) {
    const fs::path file = bundle->members().part_paths().empty()
                              ? bundle->path()
                              : bundle->members().part_paths().front();
    assignment.bundle_time_ms =
        std::chrono::file_clock::to_sys(fs::last_write_time(file)).time_since_epoch() /
        std::chrono::milliseconds{1};
  }
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Progress& progress) {
    return read_status(nodes, assignment, progress);
  });
  return print_reports(NodeTask::Status, reports, common);
}

CommandResult node_rollback_command(const CommonOptions& common, const FleetOptions& fleet,
                                    const RollBack& arguments) {
  // The journal alone says what to undo, so a mounted system needs no config.
  const Config config = fleet.root.empty() ? Config::load(common.config_file) : Config{};
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Console& console) {
    return roll_back_nodes(
        nodes, arguments, [&](const RollbackPlan& plan) { return approve(plan, console); },
        console);
  });
  return print_reports(NodeTask::Rollback, reports, common);
}

CommandResult node_remove_command(const CommonOptions& common, const FleetOptions& fleet,
                                  const RollBack& arguments) {
  const bool has_config = fleet.root.empty() || fs::exists(common.config_file);
  const Config config = has_config ? Config::load(common.config_file) : Config{};
  const Reports reports = with_fleet(config, fleet, [&](const Fleet& nodes, Console& console) {
    const auto count = static_cast<std::size_t>(std::ranges::count(nodes.selected, true));
    if (!fleet.yes &&
        !console.confirm(fmt::format("This undoes every setup on {}, and deletes the store. Go on?",
                                     nodes.root ? fleet.root : count_of(count, "node")))) {
      throw Error{Code::Usage, "nothing was removed, as that was not confirmed",
                  "answer y, or add --yes"};
    }
    return remove_from_nodes(nodes, config.wishes, arguments, console);
  });
  return print_reports(NodeTask::Remove, reports, common);
}

std::vector<Miss> misses_of_nodes(const Config& config, Console& console) {
  const Reports reports = read_misses(fleet_of(config, {}, console), console);
  std::vector<Miss> misses;
  std::size_t failed = 0;
  for (const auto& report : reports) {
    misses.insert(misses.end(), report.misses.begin(), report.misses.end());
    if (report.lost_misses) console.warn(report.host + ": " + kLostMissesNote);
    if (!report.error) continue;
    if (++failed == reports.size()) throw Error{*report.error};
    console.warn(
        fmt::format("the misses of {} are left out: {}", report.host, report.error->cause));
  }
  return misses;
}

}  // namespace airgap
