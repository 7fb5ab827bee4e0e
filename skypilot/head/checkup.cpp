#include "skypilot/head/checkup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/process.hpp"
#include "skypilot/catalog.hpp"
#include "skypilot/head/edits.hpp"
#include "skypilot/home.hpp"

namespace airgap {
namespace {

constexpr const char* kRunSkySetup = "run 'sky-airgap sky setup', then 'sky api stop'";

Finding head_fault(std::string fault, std::string cause, std::string remedy) {
  return {Check::SkyPilot, Layer::Head, std::move(fault), std::move(cause), std::move(remedy)};
}

bool has_any_image_catalog(const fs::path& catalogs) {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator{catalogs, absent},
                             [](const fs::directory_entry& version) {
                               return fs::exists(version.path() / kImageCatalog);
                             });
}

}  // namespace

Findings check_head_programs() {
  Strings programs;
  Strings debs;
  for (const auto& [program, deb] : std::map<std::string, std::string>{{"nc", "netcat-openbsd"},
                                                                       {"rsync", "rsync"},
                                                                       {"socat", "socat"},
                                                                       {"ssh", "openssh-client"}}) {
    if (find_on_path(program)) continue;
    programs.push_back(program);
    debs.push_back(deb);
  }
  Findings faults;
  if (!programs.empty()) {
    faults.push_back(head_fault(
        "sky-programs",
        fmt::format("SkyPilot runs {}, which this machine lacks", join(programs, ", ")),
        fmt::format("run 'sudo apt-get install {}', or list this machine under 'nodes:' and run "
                    "'sky-airgap node setup'",
                    join(debs, " "))));
  }
  if (!find_on_path("kubectl") && !fs::exists(home_directory() / ".local/bin/kubectl")) {
    faults.push_back(
        head_fault("sky-programs", "SkyPilot runs kubectl, which this machine lacks",
                   "install it, or run 'sky-airgap sky setup --install', which brings one"));
  }
  return faults;
}

Findings check_sky_installation(const std::optional<SkyInstallation>& sky, const BundleFile* bundle,
                                const Strings& mirrors) try {
  if (!sky)
    return {
        head_fault("sky-not-installed", "this user has no SkyPilot", "run 'sky-airgap sky setup'")};
  Findings faults;
  const fs::path catalogs = sky_home() / "catalogs";
  bool has_catalog = has_any_image_catalog(catalogs);
  // A delta may omit the files that say which SkyPilot it has.
  if (bundle != nullptr && !bundle->is_delta()) {
    const BundledSkyPilot bundled{*bundle};
    has_catalog = catalog_edits(catalogs, bundled.catalog()).empty();
    if (bundled.version() != sky->version) {
      faults.push_back(head_fault(
          "sky-version",
          fmt::format("SkyPilot is {} here, but {} in the bundle", sky->version, bundled.version()),
          "run 'sky-airgap sky setup', which says how to make them agree"));
    }
  }
  if (!internet_check_edits(*sky, mirrors).empty()) {
    faults.push_back(
        head_fault("sky-internet-check",
                   "SkyPilot's internet check does not ask these nodes' mirrors; an upgrade or a "
                   "reinstall undoes "
                   "that. Managed jobs are then never seen to end, and 'sky serve status' may fail",
                   std::string{kRunSkySetup} + ", and recreate the controllers"));
  }
  if (!has_catalog) {
    faults.push_back(head_fault(
        "sky-catalog", "SkyPilot's catalog does not name the bundled pod image", kRunSkySetup));
  }
  return faults;
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return {head_fault(std::string{name_of(error.code)}, error.cause, error.remedy)};
}

Findings check_sky_config(const fs::path& file, const SkyConfigWishes& wishes) try {
  const SkyConfigReview review =
      review_sky_config(read_file_if_present(file).value_or(""), file, wishes);
  Findings faults;
  Strings missing;
  bool unpinned = false;
  for (const auto& addition : review.additions) {
    if (addition.topic == SkyTopic::Controllers) {
      unpinned = true;
    } else {
      add_once(missing, addition.topic == SkyTopic::Other
                            ? addition.key.substr(addition.key.rfind('.') + 1)
                            : "the " + std::string{name_of(addition.topic)});
    }
  }
  if (unpinned) {
    faults.push_back(head_fault(
        "sky-controllers",
        "the serve and jobs controllers are not both pinned to Kubernetes at a size that "
        "fits, so one may start in a public cloud, or never",
        "run 'sky-airgap sky config'"));
  }
  if (!missing.empty()) {
    faults.push_back(head_fault("sky-config",
                                fmt::format("{} lacks {}", file.string(), join(missing, ", ")),
                                "run 'sky-airgap sky config'; --dry-run shows what it adds"));
  }
  for (const auto& conflict : review.conflicts) {
    if (!conflict.fatal) continue;
    faults.push_back(
        head_fault(conflict.topic == SkyTopic::Controllers ? "sky-controllers" : "sky-config",
                   conflict.origin.says(conflict.problem), conflict.remedy));
  }
  return faults;
} catch (const Error& error) {
  if (error.code != Code::Config) throw;
  return {head_fault("sky-config", error.cause, error.remedy)};
}

}  // namespace airgap
