// `task record` and `task rehearse`.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/commands/installation.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "core/url.hpp"
#include "skypilot/record/record.hpp"
#include "skypilot/record/rehearse.hpp"

namespace airgap {
namespace {

Config config_or_defaults(const CommonOptions& common) {
  const bool is_named = common.config_file != CommonOptions{}.config_file;
  return is_named || fs::exists(common.config_file)
             ? Config::load(common.config_file)
             : Config::parse("mirror_https: true", common.config_file);
}

SandboxOptions sandbox_options(const Config& config, const TaskArguments& arguments) {
  return {config.cache_dir, arguments.secrets, arguments.shared_paths,
          std::chrono::seconds{arguments.setup_seconds},
          std::chrono::seconds{arguments.run_seconds}};
}

std::string_view how_it_ended(TaskEnding ending) {
  switch (ending) {
    case TaskEnding::Finished:
      return "ran to its end";
    case TaskEnding::Ready:
      return "ran until it was ready";
    case TaskEnding::TimeLimit:
      return "ran until the time limit";
    case TaskEnding::Failed:
      break;
  }
  return "ran until it failed";
}

Json json_of(const TaskRecord& record) {
  Json lines = Json::array();
  for (const auto& line : record.lines) {
    Json& json = lines.emplace_back(Json{{"line", line.text}});
    if (!line.python.empty()) json["python"] = line.python;
    for (const auto& [name, list] : line.lists) {
      for (const auto& entry : list) json[name].push_back(entry.text);
    }
  }
  return {{"ended", name_of(record.ending)}, {"fetched", lines}, {"not_run", record.not_run}};
}

Json json_of(const Rehearsal& rehearsal) {
  Json misses = Json::array();
  for (const auto& miss : rehearsal.misses)
    misses.push_back({{"line", miss.line}, {"text", miss.text}, {"what", miss.what}});
  return {{"ended", name_of(rehearsal.ending)}, {"failure", rehearsal.failure}, {"misses", misses}};
}

void print_record(const TaskRecord& record) {
  std::map<std::string, std::size_t> counts;
  for (const auto& line : record.lines) {
    for (const auto& [name, list] : line.lists)
      counts[name] += static_cast<std::size_t>(std::ranges::count_if(
          list, [](const Wanted& entry) { return !entry.text.starts_with('-'); }));
  }
  Strings parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{}: {}", name, count));
  print_line(fmt::format("The task {}.", how_it_ended(record.ending)));
  print_wrapped(parts.empty() ? "It fetched only what its text names." : join(parts, ", "));
  if (!record.not_run.empty())
    print_line("These commands did not run to their end, and stay unknown:");
  for (const auto& text : record.not_run) print_wrapped(text);
}

void print_rehearsal(const std::string& file, const Rehearsal& rehearsal) {
  int shown = 0;
  for (const auto& miss : rehearsal.misses) {
    if (std::exchange(shown, miss.line) != miss.line)
      print_line(Origin{file, miss.line}.says(miss.text));
    print_line("  not in the bundle: " + miss.what);
  }
  if (!rehearsal.failure.empty()) print_line(rehearsal.failure);
  if (!rehearsal.failure.empty() && rehearsal.wants_gpu)
    print_line("The sandbox has no GPU, so the rest of the task is not rehearsed.");
  const std::size_t count = rehearsal.misses.size();
  print_line(fmt::format("The task {}, with {}.", how_it_ended(rehearsal.ending),
                         count == 0   ? "no miss"
                         : count == 1 ? "1 miss"
                                      : fmt::format("{} misses", count)));
}

}  // namespace

int task_record_command(const CommonOptions& common, const TaskArguments& arguments) {
  const Config config = config_or_defaults(common);
  RecordingSite site{config.bundle, config.sky, config.beside("airgap.lock"), own_tools_dir()};
  for (const auto& host : arguments.allowed_hosts)
    site.allowed_hosts.push_back(
        Url::parse(contains(host, "://") ? host : "https://" + host).value_or(Url{}).host);
  const std::vector<TaskRecord> records = [&] {
    Console console;
    if (!config.bundle.mirror_https)
      console.warn(fmt::format("'bundle' reads a record only once you {}", kTurnOnHttps));
    return record_task_file(arguments.file, site, sandbox_options(config, arguments), console);
  }();
  const std::string written = record_path_of(arguments.file);
  if (common.json) {
    Json json{{"ok", true}, {"record", written}};
    for (const auto& record : records) json["tasks"].push_back(json_of(record));
    print_json(json);
    return 0;
  }
  for (const auto& record : records) print_record(record);
  print_line(fmt::format("Wrote {}.", written));
  print_next(common, "bundle");
  return 0;
}

int task_rehearse_command(const CommonOptions& common, const TaskArguments& arguments) {
  const Config config = config_or_defaults(common);
  const BundleFile bundle{arguments.bundle.empty() ? config.beside(kDefaultBundleName)
                                                   : fs::path{arguments.bundle}};
  const std::vector<Rehearsal> rehearsals = [&] {
    Console console;
    return rehearse_task_file(arguments.file, bundle, sandbox_options(config, arguments), console);
  }();
  const bool ok = std::ranges::all_of(rehearsals, &Rehearsal::ok);
  if (common.json) {
    Json json{{"ok", ok}};
    for (const auto& rehearsal : rehearsals) json["tasks"].push_back(json_of(rehearsal));
    print_json(json);
    return ok ? 0 : 1;
  }
  for (const auto& rehearsal : rehearsals) print_rehearsal(arguments.file, rehearsal);
  if (std::ranges::any_of(rehearsals,
                          [](const Rehearsal& rehearsal) { return !rehearsal.misses.empty(); }))
    print_line("Record the task again, or list the misses in airgap.yaml. Then bundle again.");
  return ok ? 0 : 1;
}

}  // namespace airgap
