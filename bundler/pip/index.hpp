#pragma once

#include "bundler/depot.hpp"

namespace airgap {

// The name of the pinned wheel's file.
std::string wheel_file_name(const Pin& pin);

// Adds a PEP 503 index of these wheels, with PEP 658 metadata files.
void publish_python_index(const std::vector<Pin>& pins, Supply& supply, Depot& depot,
                          Manifest& manifest);

}  // namespace airgap
