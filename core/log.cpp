#include "core/log.hpp"

// Header-only, as the agent is static and Debian 12 has no static spdlog.
#define SPDLOG_FMT_EXTERNAL
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "core/url.hpp"

namespace airgap {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made{"sky-airgap", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made.set_pattern("%H:%M:%S.%e %l: %v");
    return made;
  }();
  return instance;
}

}  // namespace

void enable_debug_log() { logger().set_level(spdlog::level::debug); }

void log_debug(std::string_view message) {
  if (logger().should_log(spdlog::level::debug)) logger().debug(redact_credentials(message));
}

void log_warning(std::string_view message) { logger().warn(redact_credentials(message)); }

}  // namespace airgap
