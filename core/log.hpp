#pragma once

#include <string_view>

namespace airgap {

// Diagnostics on standard error, with credentials removed. Debug lines need --verbose.
void enable_debug_log();
void log_debug(std::string_view message);
void log_warning(std::string_view message);

}  // namespace airgap
