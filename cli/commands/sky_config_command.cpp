#include "cli/commands/commands.hpp"
#include "cli/commands/sky_config.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "skypilot/home.hpp"

namespace airgap {

int sky_config_command(const CommonOptions& common, const SkyConfigArguments& arguments) {
  const Config config = Config::load(common.config_file);
  SkyConfigWishes wishes = sky_config_wishes(config);
  if (arguments.no_mirror) wishes.mirror_port.reset();
  SkyConfigResult result =
      apply_sky_config(arguments.file.empty() ? sky_config_path() : fs::path{arguments.file},
                       wishes, arguments.dry_run ? SkyConfigMode::DryRun : SkyConfigMode::Write);
  if (!arguments.no_mirror && !config.wants_bundle()) {
    result.notes.push_back(common.config_file +
                           " lists nothing to bundle, and pods start only on blades that have a "
                           "mirror. For a site with only a proxy, use --no-mirror instead");
  }
  if (common.json) {
    print_json(sky_config_json(result));
  } else {
    print_sky_config(result);
  }
  return result.ok() ? 0 : 1;
}

}  // namespace airgap
