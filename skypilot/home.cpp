#include "skypilot/home.hpp"

#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {

fs::path sky_home() { return home_directory() / ".sky"; }

fs::path sky_config_path() {
  for (const char* name : {"SKYPILOT_CONFIG", "SKYPILOT_GLOBAL_CONFIG"}) {
    if (const auto path = environment_value(name)) return expand_home(*path);
  }
  return sky_home() / "config.yaml";
}

}  // namespace airgap
