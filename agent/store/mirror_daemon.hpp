#pragma once

#include <filesystem>

namespace airgap {

// Serves the configured generation until a signal ends the process. Misses go to standard output.
// On SIGHUP it reloads its config, except for the addresses and the port.
[[noreturn]] void run_mirror_daemon(const std::filesystem::path& config_path);

}  // namespace airgap
