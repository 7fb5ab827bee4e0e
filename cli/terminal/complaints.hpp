#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {

// Errors, on standard error. A terminal gets them fitted to its width; a log gets whole lines.

void print_error(const Error& error);

// On a terminal, the nodes that have the same error share one copy of it.
using NodeErrors = std::vector<std::pair<std::string, Error>>;
void print_node_errors(const NodeErrors& errors);

template <typename Report>
void print_errors_of(const std::vector<Report>& reports) {
  NodeErrors errors;
  for (const Report& report : reports) {
    if (report.error) errors.emplace_back(report.host, *report.error);
  }
  print_node_errors(errors);
}

}  // namespace airgap
