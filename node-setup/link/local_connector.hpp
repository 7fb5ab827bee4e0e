#pragma once

#include "node-setup/link/connector.hpp"

namespace airgap {

// Runs the program `agent` on this machine, for the system that is mounted at `root`.
std::unique_ptr<Connector> make_local_connector(const fs::path& root, const fs::path& agent);

}  // namespace airgap
