#include <fmt/format.h>

#include "bundler/paths.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/sky_config.hpp"
#include "cli/commands/sky_head.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "core/process.hpp"
#include "skypilot/head/checkup.hpp"
#include "skypilot/head/edits.hpp"
#include "skypilot/home.hpp"

namespace airgap {
namespace {

struct SkySetupResult {
  SkyInstallation sky;
  bool installed = false;
  std::vector<HeadEdit> edits;
};

// Absent when the bundled SkyPilot is to be installed.
std::optional<SkyInstallation> skypilot_to_keep(const BundledSkyPilot& bundled, bool replace) {
  auto found = find_skypilot();
  if (!found || (found->is_ours() ? !is_below(found->python, bundled.folder()) : replace))
    return {};
  const std::string version = bundled.version();
  if (found->version != version) {
    throw Error{Code::SkyPilotMismatch,
                fmt::format("'{}' has SkyPilot {}, but the pods' is {}",
                            found->site_packages.string(), found->version, version),
                fmt::format("set bundle.skypilot to {} and bundle again, or give --install to "
                            "install {} beside it",
                            found->version, version)};
  }
  if (!found->lacking.empty()) {
    throw Error{Code::SkyPilotMismatch,
                fmt::format("the SkyPilot in '{}' lacks {}", found->site_packages.string(),
                            join(found->lacking, " and ")),
                "install that there, or give --install to install the bundled SkyPilot beside it"};
  }
  return found;
}

SkySetupResult prepare_head(const BundledSkyPilot& bundled, const Strings& mirrors, bool replace) {
  Console console;
  const auto kept = skypilot_to_keep(bundled, replace);
  if (!kept) console.step("skypilot", "installing " + bundled.version(), 0);
  SkySetupResult result{kept ? *kept : bundled.install(console), !kept};
  for (const auto& edits :
       {internet_check_edits(result.sky, mirrors), load_balancer_edits(result.sky),
        startup_edits(result.sky, bundled.build_tools()),
        catalog_edits(sky_home() / "catalogs", bundled.catalog())}) {
    result.edits.insert(result.edits.end(), edits.begin(), edits.end());
  }
  apply_head_edits(result.edits);

  console.finish("skypilot");
  return result;
}

Json edits_json(const std::vector<HeadEdit>& edits) {
  Json list = Json::array();
  for (const auto& edit : edits) {
    if (edit.purpose.empty()) continue;
    list.push_back(
        {{"topic", edit.topic}, {"path", edit.path.string()}, {"purpose", edit.purpose}});
  }
  return list;
}

void print_edits(const std::vector<HeadEdit>& edits) {
  std::string last;
  for (const auto& edit : edits) {
    if (edit.purpose.empty()) continue;
    if (std::exchange(last, edit.purpose) != edit.purpose) print_wrapped(edit.purpose + ":");
    print_line("    " + edit.path.string());
  }
}

Strings notes_after(const SkySetupResult& result) {
  Strings notes;
  if (const auto sky = find_skypilot();
      !find_on_path("sky") || !sky || sky->python != result.sky.python) {
    notes.emplace_back(
        "put ~/.local/bin first on PATH, or log in again, so that 'sky' is this one");
  }
  if (result.edits.empty()) return notes;
  notes.emplace_back(
      "a running API server takes this up after 'sky api stop'. "
      "'sky-airgap sky setup --undo' takes it back");
  const Strings controllers =
      sky_controllers_among(view_pods(kSkyClusterLabel).value_or(std::vector<ViewedPod>{}));
  for (const auto& name : controllers) {
    notes.push_back(fmt::format("{0} keeps its old code and image until 'sky down {0}'", name));
  }
  return notes;
}

CommandResult undo_sky_setup(const CommonOptions& common) {
  auto edits = undoing_edits(find_skypilot(), sky_home() / "catalogs");
  apply_head_edits(edits);
  for (const auto& program : restore_displaced_programs()) {
    edits.push_back({"programs", program, {}, "Your own program is back"});
  }
  if (common.json) {
    return {true, {{"ok", true}, {"changes", edits_json(edits)}}};
  }
  print_edits(edits);
  print_line(edits.empty()
                 ? "There was nothing to undo."
                 : "SkyPilot and its config.yaml stay; the config's backup lies beside it.");
  return {};
}

}  // namespace

CommandResult sky_setup_command(const CommonOptions& common, const SkySetupArguments& arguments) {
  if (arguments.undo) return undo_sky_setup(common);
  const Config config = Config::load(common.config_file);
  const Strings mirrors = mirrors_for_skypilot(config);
  const BundleFile bundle{arguments.bundle.empty() ? config.beside(kDefaultBundleName)
                                                   : fs::path{arguments.bundle}};
  bundle.require_trusted(config.trust);
  bundle.require_complete();
  bundle.require_held(bundle.manifest().blobs(), "sky setup");
  const SkySetupResult result = prepare_head(BundledSkyPilot{bundle}, mirrors, arguments.install);
  const SkyConfigResult merged =
      apply_sky_config(sky_config_path(), sky_config_wishes(config), SkyConfigMode::Write);
  const Findings faults = check_head_programs();
  const Strings notes = notes_after(result);
  const bool ok = merged.ok() && faults.empty();
  if (common.json) {
    return {ok,
            {{"ok", ok},
             {"version", result.sky.version},
             {"python", result.sky.python.string()},
             {"installed", result.installed},
             {"changes", edits_json(result.edits)},
             {"faults", faults},
             {"notes", notes},
             {"config", sky_config_json(merged)}}};
  }
  print_line(fmt::format("{} SkyPilot {}{}", result.installed ? "Installed" : "Using",
                         result.sky.version,
                         result.edits.empty() ? ", which needs no change." : "."));
  print_edits(result.edits);
  for (const auto& note : notes) print_wrapped("note: " + note);
  print_line("");
  print_sky_config(merged);
  for (const auto& fault : faults) {
    print_wrapped(fault.cause);
    print_wrapped("fix: " + fault.remedy);
  }
  if (ok) print_next(common, "doctor");
  return {ok};
}

}  // namespace airgap
