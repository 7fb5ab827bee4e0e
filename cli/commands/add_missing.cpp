#include "cli/commands/add_missing.hpp"

#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "core/files.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

std::vector<Miss> misses_in_saved_status(const std::string& file) try {
  std::vector<Miss> misses;
  const Json status = Json::parse(decode_text(read_file_up_to(64, "a saved status", file)));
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
  std::map<std::string, const WantedList*> lists;
  for (const auto& [key, list] : kBundleLists) lists[key] = &(request.*list);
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

// A miss may be a typo, which must not prevent adding the other entries.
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

}  // namespace

Additions missing_entries(const std::string& saved_status, const Config& config, Console& console) {
  Additions additions = additions_for(saved_status.empty() ? misses_of_nodes(config, console)
                                                           : misses_in_saved_status(saved_status),
                                      config.bundle, console);
  if (additions.empty()) console.say("No miss names a package to add.");
  return additions;
}

BundleResult bundle_with(Additions& additions, const Config& config, const BundleOptions& options,
                         Progress& progress) {
  const std::string original = read_file(config.file);
  while (!additions.empty()) {
    const std::string edited = with_bundle_entries(original, config.file, additions);
    try {
      Config extended = Config::parse(edited, config.file);
      extended.sky = config.sky;
      BundleResult result = bundle_of(extended, options, progress);
      if (!options.dry_run) rewrite_file(config.file, edited);
      return result;
    } catch (const Error& error) {
      if (!drop_one_named_by(error, additions, progress)) throw;
    }
  }
  return bundle_of(config, options, progress);
}

}  // namespace airgap
