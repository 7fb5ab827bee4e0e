#include <fmt/format.h>

#include "bundler/bundler.hpp"
#include "cli/bundle_output.hpp"
#include "cli/commands.hpp"
#include "cli/config_edit.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "cli/secrets.hpp"
#include "core/json.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {
namespace {

constexpr const char* kDefaultDeltaName = "airgap.delta.bundle";

std::vector<Miss> misses_in_saved_status(const std::string& file) try {
  std::vector<Miss> misses;
  const Json status = Json::parse(decode_text(read_file(file)));
  for (const auto& node : status.at("nodes")) {
    for (const Miss& miss : node.at("misses").get<std::vector<Miss>>()) {
      misses.push_back(classify_miss(miss.path, miss.kind));
    }
  }
  return misses;
} catch (const Json::exception& error) {
  throw Error{Code::Usage, fmt::format("'{}' is not a saved status: {}", file, error.what()),
              "save one with 'sky-airgap node status --json > FILE'"};
}

Additions additions_for(const std::vector<Miss>& misses, const BundleRequest& request,
                        Progress& progress) {
  const std::map<std::string, const WantedList*> lists{{"pip", &request.pip},
                                                       {"conda", &request.conda},
                                                       {"apt", &request.apt},
                                                       {"images", &request.images},
                                                       {"models", &request.models}};
  Additions additions;
  for (const Miss& miss : std::set<Miss>{misses.begin(), misses.end()}) {
    const auto list = lists.find(miss.kind);
    if (list == lists.end()) {
      progress.warn(fmt::format("cannot tell what would bring {}", dump(miss.path)));
    } else if (std::ranges::find(*list->second, miss.name, &Wanted::text) == list->second->end()) {
      add_once(additions[miss.kind], miss.name);
    } else {
      progress.warn(fmt::format(
          "{} is in bundle.{} already; if a task's own environment lacks it, name it in that task",
          miss.name, miss.kind));
    }
  }
  return additions;
}

// A miss may be someone's typing error, which must not stand in the way of the others.
bool drop_one_named_by(const Error& error, Additions& additions, Progress& progress) {
  if (error.code != Code::Unsolvable && error.code != Code::DownloadFailed &&
      error.code != Code::SdistRefused)
    return false;
  Strings words = words_of(lower(error.cause));
  for (auto& word : words) word = trim(word.substr(0, word.find('=')), "'\"`,.:;()");
  for (auto& [kind, names] : additions) {
    const auto named =
        std::ranges::find_first_of(names, words, {}, [](const auto& name) { return lower(name); });
    if (named == names.end()) continue;
    progress.warn(fmt::format("left out the {} package {}: {}", kind, *named, error.cause));
    names.erase(named);
    std::erase_if(additions, [](const auto& list) { return list.second.empty(); });
    return true;
  }
  return false;
}

BundleResult bundle_of(const Config& config, const BundleOptions& options, Progress& progress) {
  if (!config.sky) return make_bundle(config.bundle, options, progress);
  return make_bundle(rounds_with_skypilot(config.bundle, config.sky, progress), options, progress);
}

// airgap.yaml changes only once the bundle with its new entries is made.
BundleResult bundle_with(Additions& additions, const Config& config, const BundleOptions& options,
                         Progress& progress) {
  const std::string original = read_file(config.file);
  while (!additions.empty()) {
    const std::string edited = with_bundle_entries(original, config.file, additions);
    try {
      Config extended = Config::parse(edited, config.file);
      extended.sky = config.sky;
      BundleResult result = bundle_of(extended, options, progress);
      rewrite_file(config.file, edited);
      return result;
    } catch (const Error& error) {
      if (!drop_one_named_by(error, additions, progress)) throw;
    }
  }
  return bundle_of(config, options, progress);
}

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
  std::string next = "Next: sky-airgap node setup";
  if (common.config_file != CommonOptions{}.config_file) {
    next += " -f " + shell_quoted(common.config_file);
  }
  if (!is_usual) next += " --bundle " + shell_quoted(bundle.path().native());
  print_line(next);
}

void print_result(const CommonOptions& common, const Config& config, const BundleOptions& options,
                  const BundleResult& result, const Additions& additions) {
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
    print_json(json);
    return;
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
  print_line(fmt::format("Wrote {}\n  {} downloaded; {} {}", summary_of(bundle),
                         human_size(result.downloaded_bytes), options.lock_file.string(),
                         result.lock_written ? "written" : "unchanged"));
  print_next_step(common, config, bundle);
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
  return size == kFat32Limit ? kFat32Limit - 1 : size;  // Whoever asks for this has FAT32 in mind.
}

int bundle_command(const CommonOptions& common, const BundleArguments& arguments) {
  Config config = Config::load(common.config_file);
  config.sky.allow_unknown = arguments.allow_unknown;
  require_something_to_bundle(config);
  const char* default_name = arguments.since.empty() ? kDefaultBundleName : kDefaultDeltaName;
  const auto part_bytes = part_bytes_in(arguments.part_size);
  const auto key = key_to_sign_with(arguments.key_file, config);
  const BundleOptions options{
      .output = arguments.output.empty() ? config.beside(default_name) : fs::path{arguments.output},
      .lock_file = arguments.lock_file.empty() ? config.beside("airgap.lock")
                                               : fs::path{arguments.lock_file},
      .cache_dir = config.cache_dir,
      .tools_dir = own_executable().parent_path().parent_path() / "libexec/sky-airgap",
      .reuse = {arguments.reuse.begin(), arguments.reuse.end()},
      .locked = arguments.locked,
      .update = arguments.update,
      .since = arguments.since,
      .usual_outputs = {config.beside(kDefaultBundleName), config.beside(kDefaultDeltaName)},
      .part_bytes = part_bytes,
      .signing_key = key ? &*key : nullptr};

  Additions additions;
  BundleResult result = [&] {
    Console console;
    if (const auto& saved = arguments.add_missing) {
      additions = additions_for(
          saved->empty() ? misses_of_nodes(config, console) : misses_in_saved_status(*saved),
          config.bundle, console);
      if (additions.empty()) console.say("No miss names a package to add.");
    }
    return bundle_with(additions, config, options, console);
  }();
  result.manifest = {};  // It may be large, and is about to be read again from the file.
  print_result(common, config, options, result, additions);
  return 0;
}

}  // namespace airgap
