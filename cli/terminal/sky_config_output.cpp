#include <fmt/format.h>

#include "cli/commands/sky_config.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

// "NO_PROXY", or "serve.cpus=0.5"
std::string short_name_of(const SkyAddition& addition) {
  if (contains(addition.key, ".controller.resources."))
    return replace_all(addition.key, ".controller.resources", "") + "=" + addition.value;
  return addition.key.substr(addition.key.rfind('.') + 1);
}

void print_sky_additions(const std::vector<SkyAddition>& additions) {
  for (const SkyTopic topic :
       {SkyTopic::Mirror, SkyTopic::Proxy, SkyTopic::Controllers, SkyTopic::Other}) {
    for (const bool updates : {false, true}) {
      Strings names;
      for (const auto& addition : additions) {
        if (addition.topic == topic && addition.updates == updates)
          add_once(names, short_name_of(addition));
      }
      if (names.empty()) continue;
      print_wrapped(fmt::format("{}: {} {}", name_of(topic), updates ? "updated" : "added",
                                join(names, ", ")));
    }
  }
}

void print_sky_conflict(const SkyConflict& conflict) {
  print_line(fmt::format("\n{}: {}:{}", conflict.fatal ? "fatal conflict" : "conflict",
                         conflict.origin.file, conflict.origin.line));
  print_wrapped(conflict.problem);
  print_wrapped("fix: " + conflict.remedy);
}

void print_sky_next_steps(const SkyConfigResult& result) {
  if (!result.stale_controllers) {
    print_line("\nA serve or jobs controller that runs keeps its old settings. If 'sky status'");
    print_line("lists one, end its services or jobs, then remove it with 'sky down NAME'.");
  } else if (!result.stale_controllers->empty()) {
    print_line("\nThese controllers keep their old settings until they are recreated. End their");
    print_line("services or jobs, then remove them; SkyPilot starts new ones when it needs them:");
    for (const auto& name : *result.stale_controllers) print_line("  sky down " + name);
  }
  if (!result.dry_run)
    print_line("\nNext, for SkyPilot's server to reread it: sky api stop && sky check kubernetes");
}

}  // namespace

void print_sky_config(const SkyConfigResult& result) {
  const std::string file = result.file;
  if (!result.changed()) {
    print_line(fmt::format("{}: nothing to change", file));
  } else if (result.dry_run) {
    print_line(result.diff);
    print_line(fmt::format("{}: {} to make; this was a dry run", file,
                           count_of(result.additions.size(), "change")));
  } else {
    print_line(fmt::format("{}: {}", file, count_of(result.additions.size(), "change")));
    print_sky_additions(result.additions);
    if (!result.backup.empty()) print_line("  backup: " + result.backup.string());
  }
  for (const auto& note : result.notes) print_wrapped("note: " + note);
  for (const auto& conflict : result.conflicts) print_sky_conflict(conflict);
  if (result.changed()) print_sky_next_steps(result);
}

Json sky_config_json(const SkyConfigResult& result) {
  Json additions = Json::array();
  for (const auto& addition : result.additions) {
    additions.push_back({{"key", addition.key},
                         {"topic", name_of(addition.topic)},
                         {"value", addition.value},
                         {"updates", addition.updates}});
  }
  Json conflicts = Json::array();
  for (const auto& conflict : result.conflicts) {
    conflicts.push_back({{"key", conflict.key},
                         {"topic", name_of(conflict.topic)},
                         {"line", conflict.origin.line},
                         {"last_line", conflict.last_line},
                         {"problem", conflict.problem},
                         {"remedy", conflict.remedy},
                         {"fatal", conflict.fatal}});
  }
  Json json{{"ok", result.ok()},
            {"file", result.file.string()},
            {"dry_run", result.dry_run},
            {"changed", result.changed()},
            {"backup", result.backup.empty() ? Json() : Json(result.backup.string())},
            {"additions", additions},
            {"conflicts", conflicts},
            {"notes", result.notes},
            {"controllers_to_recreate",
             result.stale_controllers ? Json(*result.stale_controllers) : Json()}};
  if (result.dry_run) json["diff"] = result.diff;
  return json;
}

}  // namespace airgap
