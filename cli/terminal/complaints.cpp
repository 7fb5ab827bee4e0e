#include "cli/terminal/complaints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal/console.hpp"

namespace airgap {

void print_error(const Error& error) { fmt::print(stderr, "{}", Console::fitted(describe(error))); }

void print_node_errors(const NodeErrors& errors) {
  std::vector<std::pair<Strings, Error>> groups;
  for (const auto& entry : errors) {
    const auto same = std::ranges::find_if(groups, [&](const auto& group) {
      return Console::is_terminal() && describe(group.second) == describe(entry.second);
    });
    (same == groups.end() ? groups.emplace_back(Strings{}, entry.second) : *same)
        .first.push_back(entry.first);
  }
  for (auto& [hosts, error] : groups) {
    error.cause = join(hosts, ", ") + ": " + error.cause;
    print_error(error);
    fmt::print(stderr, "\n");
  }
}

}  // namespace airgap
