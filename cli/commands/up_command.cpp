#include <fmt/format.h>

#include "cli/commands/fleet.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

struct UpStep {
  const char* name;
  std::string why_skipped;
  std::function<CommandResult()> run;
};

// The steps to skip because a delta lacks the files that they read. They have already run with the
// delta's base bundle.
struct NeedFullBundle {
  bool cluster_up = false, sky_setup = false;
};

NeedFullBundle steps_beyond_delta(const Config& config, const std::string& file) {
  if (file.empty() || (!config.cluster && !config.sky.version)) return {};
  const BundleFile bundle{file};
  bundle.require_trusted(config.trust);
  if (!bundle.is_delta()) return {};
  const auto& kubernetes = bundle.manifest().kubernetes;
  const auto is_held = [&](const Blob& blob) { return bundle.holds(blob); };
  return {kubernetes && !std::ranges::all_of(kubernetes->manifests, is_held), true};
}

std::vector<UpStep> steps_of_up(const CommonOptions& common, const FleetOptions& fleet,
                                const UpArguments& arguments) {
  const Config config = Config::load(common.config_file);
  if (config.nodes.empty()) {
    throw Error{Code::Config, common.config_file + ": there are no nodes",
                "list the blades under 'nodes:'"};
  }
  const std::string& file = arguments.bundle;
  const char* no_bundling = !file.empty()           ? "--bundle names one"
                            : config.wants_bundle() ? ""
                                                    : "there is nothing to bundle";
  const NeedFullBundle beyond = steps_beyond_delta(config, file);
  const auto skip_if = [](bool needs_full) { return needs_full ? "it needs a full bundle" : ""; };
  return {
      {"bundle", no_bundling, [=] { return bundle_command(common, arguments.bundling); }},
      {"node setup", "", [=] { return node_setup_command(common, fleet, {file}); }},
      {"cluster up", config.cluster ? skip_if(beyond.cluster_up) : "kubernetes.version is not set",
       [=] { return cluster_up_command(common, fleet, file); }},
      {"sky setup", config.sky.version ? skip_if(beyond.sky_setup) : "bundle.skypilot is not set",
       [=] { return sky_setup_command(common, {file}); }},
      {"doctor", "", [=] { return doctor_command(common, fleet, {file}); }}};
}

Json result_of_step(const UpStep& step) try {
  const CommandResult result = step.run();
  return {{"state", result.ok ? "done" : "failed"}, {"result", result.json}};
} catch (Error& error) {
  error.context.push_back(fmt::format("running '{}'", step.name));
  throw;
}

}  // namespace

CommandResult up_command(const CommonOptions& common, const FleetOptions& fleet,
                         UpArguments arguments) {
  CommonOptions within = common;
  within.names_next_step = false;
  arguments.bundling.keep_unchanged = true;
  Json steps = Json::array();
  bool ok = true;
  for (const UpStep& step : steps_of_up(within, fleet, arguments)) {
    const bool skips = !step.why_skipped.empty();
    if (!common.json)
      print_line(
          fmt::format("== {}{}", step.name, skips ? ": skipped, as " + step.why_skipped : ""));
    steps.push_back(skips ? Json{{"state", "skipped"}, {"reason", step.why_skipped}}
                          : result_of_step(step));
    steps.back()["step"] = step.name;
    ok = steps.back()["state"] != "failed";
    if (!ok) break;
  }
  if (common.json) return {ok, {{"ok", ok}, {"steps", steps}}};
  if (!ok) {
    print_line("Stopped. Mend that, then run the same command again.");
  } else {
    print_next_when_ready(common, Config::load(common.config_file));
  }
  return {ok};
}

}  // namespace airgap
