#include "cli/commands/sky_head.hpp"

#include <fmt/format.h>

#include "cli/commands/sky_config.hpp"
#include "core/url.hpp"
#include "skypilot/head/checkup.hpp"
#include "skypilot/home.hpp"

namespace airgap {

Strings mirrors_for_skypilot(const Config& config) {
  // SkyPilot tries them in turn, and waits for each that is down.
  constexpr std::size_t kMostMirrors = 3;
  Strings urls;
  for (const auto& node : config.nodes) {
    if (urls.size() < kMostMirrors)
      add_once(urls, "http://" + host_and_port(node.host, config.wishes.mirror_port));
  }
  if (!urls.empty()) return urls;
  throw Error{Code::Config, fmt::format("{}: there are no nodes", config.file.string()),
              "list the blades under 'nodes:'; SkyPilot's internet check will ask their mirrors"};
}

std::optional<Findings> skypilot_faults(const Config& config, const std::string& named) {
  const auto sky = find_skypilot();
  if (!sky && !config.sky.version) return {};
  Findings faults = check_head_programs();
  const auto add = [&](const Findings& more) {
    faults.insert(faults.end(), more.begin(), more.end());
  };
  SkyConfigWishes wishes = sky_config_wishes(config);
  const fs::path path = named.empty() ? config.beside(kDefaultBundleName) : fs::path{named};
  const bool has_mirror = config.wants_bundle() || fs::exists(path);
  if (!has_mirror) wishes.mirror_port.reset();
  if (config.sky.version) {
    std::unique_ptr<BundleFile> bundle;
    try {
      if (!named.empty() || fs::exists(path)) bundle = std::make_unique<BundleFile>(path);
    } catch (const Error& error) {
      add({{Check::SkyPilot, Layer::Head, std::string{name_of(error.code)}, error.cause,
            error.remedy}});
    }
    add(check_sky_installation(sky, bundle.get(), mirrors_for_skypilot(config)));
  }
  add(check_sky_config(sky_config_path(), wishes));
  add(check_starting_replicas());
  return faults;
}

}  // namespace airgap
