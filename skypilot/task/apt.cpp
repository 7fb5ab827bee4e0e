#include <fmt/format.h>

#include "skypilot/task/programs.hpp"

namespace airgap {

void scan_apt(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options("-o --option -t --target-release -c --config-file");
  const std::string action = options.operand(0);
  if (is_listed(action, "upgrade dist-upgrade full-upgrade build-dep source satisfy")) {
    scan.report.unknown(call, fmt::format("what 'apt {}' fetches depends on the day", action),
                        "drop the line, or name the packages with 'apt-get install'");
  }
  if (!is_listed(action, "install reinstall download")) return;
  const std::string suite = options.value("-t --target-release");
  for (std::size_t at = 1; at < options.operands.size(); ++at) {
    std::string name = options.operands[at].value;
    if (name.empty() || name.ends_with('-')) continue;  // A final "-" removes the package.
    if (!suite.empty() && name.find_first_of("=/") == std::string::npos) name += "/" + suite;
    if (!scan.report.require_known(call, name, "the package")) continue;
    if (name.ends_with(".deb")) {
      scan.report.unknown(
          call, fmt::format("what {} depends on is not known", name),
          fmt::format("list its dependencies in bundle.apt, {}", kThenIgnoreTheLine));
    } else if (is_word(name, "+-.:=/~") && is_word(name.substr(0, 1), "")) {
      scan.report.add(scan.report.needs.apt, name, call.origin_of(options.operands[at].first));
    } else {
      scan.report.unknown(call, fmt::format("'{}' is a pattern, not a package's name", name),
                          "write each package as NAME or NAME=VERSION");
    }
  }
}

}  // namespace airgap
