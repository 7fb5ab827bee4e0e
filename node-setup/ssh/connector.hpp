#pragma once

#include "node-setup/link/connector.hpp"
#include "node-setup/ssh/access.hpp"

namespace airgap {

// Logs in, becomes root and starts the agent. It is uploaded only where this very build is not
// installed, and the upload leaves no file behind. `agents` has its file for each architecture.
std::unique_ptr<Connector> make_ssh_connector(SshOptions options, SshOperator person,
                                              const std::map<std::string, fs::path>& agents);

}  // namespace airgap
