#pragma once

#include <optional>

#include "node-setup/inventory.hpp"

namespace airgap {

struct SshOptions {
  fs::path config_file;       // Empty for the user's own.
  fs::path known_hosts_file;  // Empty to follow that config.
  bool accept_new = false;
  std::optional<int> segment_bytes;  // Of TCP.
};

// How to reach and log in to a node: airgap.yaml first, then OpenSSH's configuration.
struct SshRoute {
  Endpoint endpoint;
  Endpoint recorded_as;  // In known_hosts.
  std::string user;
  Strings proxy_command;  // Its standard streams lead to the node. Empty for a plain connection.
  std::vector<fs::path> keys, fallback_keys;  // Before and after ssh-agent's.
  std::optional<std::string> agent_socket;
  bool named_keys_first = false;  // Even keys that need a passphrase.
  fs::path revoked_keys;
  std::vector<fs::path> known_hosts;  // New keys go into the first.
  Strings ignored_options;            // They may explain a failed login.
  std::optional<int> segment_bytes;

  // Has `ssh -G` read the configuration, where that program is installed.
  static SshRoute to(const Node& node, const SshOptions& options);
};

}  // namespace airgap
