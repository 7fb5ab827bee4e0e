#include <fmt/format.h>

#include "cli/commands/add_missing.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/installation.hpp"
#include "cli/config/secrets.hpp"
#include "cli/terminal/bundle_output.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {
namespace {

constexpr const char* kDefaultDeltaName = "airgap.delta.bundle";

void require_something_to_bundle(const Config& config) {
  if (!config.wants_bundle()) {
    throw Error{
        Code::Config, fmt::format("{}: there is nothing to bundle", config.file.string()),
        "list skypilot, tasks, models or packages under 'bundle:'; settings alone need no bundle"};
  }
}

std::optional<SigningKey> key_to_sign_with(const std::string& file, const Config& config) {
  Console console;
  auto key = file.empty() ? std::nullopt : std::optional{load_signing_key(file, console)};
  const std::string id = key ? key->public_key().id : "";
  if (!config.trust.empty() &&
      std::ranges::find(config.trust, id, &PublicKey::id) == config.trust.end()) {
    console.warn("'node setup' will refuse this bundle: give --sign a key that is in 'trust'");
  }
  return key;
}

void print_next_step(const CommonOptions& common, const Config& config, const BundleFile& bundle) {
  const fs::path usual = config.beside(kDefaultBundleName);
  std::error_code absent;
  const bool is_usual = fs::equivalent(bundle.path(), usual, absent);
  if (bundle.is_delta() && !is_usual && fs::exists(usual)) {
    print_line(fmt::format("  {} is as it was, and is what a command reads without --bundle",
                           usual.string()));
  }
  const std::string name = shell_quoted(bundle.path().filename().native());
  if (bundle.carries_files()) {
    print_line(
        fmt::format("Next, at the site:\n  {1} sky-airgap\n  sky-airgap/bin/sky-airgap up -f "
                    "sky-airgap/airgap.yaml --bundle {0}",
                    name,
                    bundle.members().part_paths().empty() ? "tar -xf " + name
                                                          : "cat " + name + ".??? | tar -x"));
  } else {
    print_next(common, "node setup",
               is_usual ? "" : " --bundle " + shell_quoted(bundle.path().native()));
  }
}

CommandResult report_forecast(const CommonOptions& common, const Forecast& forecast,
                              std::uint64_t downloaded_bytes) {
  if (common.json) {
    return {true,
            {{"ok", true},
             {"dry_run", true},
             {"to_download", {{"files", forecast.files}, {"bytes", forecast.download_bytes}}},
             {"size", forecast.bundle_bytes},
             {"downloaded", downloaded_bytes},
             {"lacks_pod_image", forecast.is_partial}}};
  }
  print_line(fmt::format("To download: {} ({}). The bundle would have about {}.",
                         count_of(forecast.files, "file"), human_size(forecast.download_bytes),
                         human_size(forecast.bundle_bytes)));
  if (forecast.is_partial) print_line("The pod image, which is baked here, comes on top of that.");
  if (downloaded_bytes > 0)
    print_line(
        fmt::format("Resolving took {}, which stays in the cache.", human_size(downloaded_bytes)));
  print_line("Dry run: no bundle and no lock was written.");
  print_next(common, "bundle");
  return {};
}

CommandResult report_bundle(const CommonOptions& common, const Config& config,
                            const BundleOptions& options, const BundleResult& result,
                            const Additions& additions) {
  const BundleFile bundle{options.output};
  if (common.json) {
    Json json = contents_of(bundle);
    json.update({{"lock", options.lock_file.string()},
                 {"lock_written", result.lock_written},
                 {"downloaded", result.downloaded_bytes},
                 {"added", additions},
                 {"pin_changes", Json::array()}});
    for (const auto& pin : result.pin_changes) {
      json["pin_changes"].push_back({{"kind", pin.kind},
                                     {"name", pin.name},
                                     {"old", pin.old_version},
                                     {"new", pin.new_version}});
    }
    return {true, json};
  }
  for (const auto& [kind, names] : additions) {
    print_line(
        fmt::format("Added to bundle.{} in {}: {}", kind, common.config_file, join(names, ", ")));
  }
  std::vector<Strings> rows{{"KIND", "NAME", "WAS", "NOW"}};
  for (const auto& pin : result.pin_changes) {
    rows.push_back({pin.kind, pin.name, pin.old_version.empty() ? "-" : pin.old_version,
                    pin.new_version.empty() ? "-" : pin.new_version});
  }
  if (rows.size() > 1) print_table(rows);
  print_line(fmt::format("{} {}\n  {} downloaded; {} {}", result.kept ? "Kept" : "Wrote",
                         summary_of(bundle), human_size(result.downloaded_bytes),
                         options.lock_file.string(),
                         result.lock_written ? "written" : "unchanged"));
  print_next_step(common, config, bundle);
  return {};
}

}  // namespace

std::optional<std::uint64_t> part_bytes_in(const std::string& text) {
  if (text.empty()) return {};
  constexpr std::uint64_t kFat32Limit = 4ULL << 30;
  const auto size = lower(text) == "fat32" ? kFat32Limit : parse_size(text);
  if (size < 64 << 10) {
    throw Error{Code::Usage, fmt::format("--split is '{}'", text),
                "write a size from 64KiB on, such as 700MB or 4GiB"};
  }
  return size == kFat32Limit ? kFat32Limit - 1 : size;  // FAT32's real limit is 4 GiB - 1.
}

CommandResult bundle_command(const CommonOptions& common, const BundleArguments& arguments) {
  Config config = Config::load(common.config_file);
  config.sky.allow_unknown = arguments.allow_unknown;
  require_something_to_bundle(config);
  const char* default_name = arguments.since.empty() ? kDefaultBundleName : kDefaultDeltaName;
  const auto part_bytes = part_bytes_in(arguments.part_size);
  const auto key = key_to_sign_with(arguments.key_file, config);
  BundleOptions options{
      .output = arguments.output.empty() ? config.beside(default_name) : fs::path{arguments.output},
      .lock_file = arguments.lock_file.empty() ? config.beside("airgap.lock")
                                               : fs::path{arguments.lock_file},
      .cache_dir = config.cache_dir,
      .tools_dir = own_tools_dir(),
      .reuse = {arguments.reuse.begin(), arguments.reuse.end()},
      .locked = arguments.locked,
      .update = arguments.update,
      .since = arguments.since,
      .usual_outputs = {config.beside(kDefaultBundleName), config.beside(kDefaultDeltaName)},
      .inputs = {config.file},
      .part_bytes = part_bytes,
      .signing_key = key ? &*key : nullptr,
      .dry_run = arguments.dry_run,
      .keep_unchanged = arguments.keep_unchanged};
  if (key) options.inputs.emplace_back(arguments.key_file);
  for (const Wanted& task : config.sky.tasks)
    options.inputs.push_back(config.local_path(task.text));

  Additions additions;
  BundleResult result = [&] {
    Console console;
    if (arguments.add_missing) additions = missing_entries(*arguments.add_missing, config, console);
    if (arguments.with_self) options.carried = self_to_carry(config, console);
    return bundle_with(additions, config, options, console);
  }();
  if (result.forecast) return report_forecast(common, *result.forecast, result.downloaded_bytes);
  result.manifest = {};  // It may be large, and is about to be read again from the file.
  return report_bundle(common, config, options, result, additions);
}

}  // namespace airgap
