#pragma once

#include "bundler/bundler.hpp"
#include "cli/config/config.hpp"
#include "cli/config/config_edit.hpp"
#include "cli/terminal/console.hpp"

namespace airgap {

// The entries that would bring what the mirrors lacked. With no saved status, the nodes are asked.
Additions missing_entries(const std::string& saved_status, const Config& config, Console& console);

// airgap.yaml changes only once the bundle with its new entries is made. Those that cannot be
// resolved are taken out of `additions`.
BundleResult bundle_with(Additions& additions, const Config& config, const BundleOptions& options,
                         Progress& progress);

}  // namespace airgap
