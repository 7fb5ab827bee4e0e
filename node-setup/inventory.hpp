#pragma once

#include <filesystem>

#include "core/socket.hpp"
#include "core/text.hpp"

namespace airgap {

inline constexpr std::size_t kMaxNodes = 4096;
inline constexpr std::uint16_t kDefaultRelayPort = 7481;

struct Node {
  std::string host;
  std::uint16_t port = 22;
  std::string user;
  std::filesystem::path key;  // Empty: ssh-agent, then the usual files in ~/.ssh.
  std::string accelerator;
  bool implied = false;  // A cluster's head that `nodes` does not list; it comes first.

  bool is_user_given = false, is_port_given = false;  // If given, they override ~/.ssh/config.

  Endpoint endpoint() const { return {host, port}; }
  std::string label() const { return port == 22 ? host : endpoint().text(); }
};

// "10.0.0.[11-14]" or "blade[01-04,07]" as the hosts that it names. Throws Code::Config.
Strings expand_hosts(std::string_view pattern);

// Which of `nodes` a comma-separated list of such patterns names. Throws for one that is no node.
std::vector<bool> select_nodes(const std::vector<Node>& nodes, std::string_view patterns);

// Cuts a list at its commas. Those inside brackets belong to a range.
Strings patterns_in(std::string_view list);

}  // namespace airgap
