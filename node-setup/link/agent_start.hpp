#pragma once

#include "core/gzip.hpp"
#include "node-setup/link/agent_link.hpp"
#include "node-setup/link/agent_spread.hpp"
#include "node-setup/ssh/access.hpp"

namespace airgap {

struct AgentProgram {
  explicit AgentProgram(const fs::path& file);

  struct Copy {
    std::string_view bytes;
    Digest digest;
  };
  Copy copy_for(const Strings& unpacker) const;  // For a node that unpacks with that command.

  fs::path path;
  std::string bytes;
  Digest digest = Digest::of(bytes);
  LazyGzip gzipped{bytes};
};

using AgentPrograms = std::map<std::string, AgentProgram>;  // By architecture.

enum class Until : std::uint8_t { Shell, Root };

struct RunningAgent {
  std::unique_ptr<AgentLink> link;
  std::string peer_address;
  Login login;
};

// Logs in, becomes root and starts the agent. It is uploaded only where this very build is not
// installed, and the upload leaves no file behind.
RunningAgent start_agent_over_ssh(const SshRoute& route, SshAccess& access,
                                  const AgentPrograms& agents, AgentSpread& spread);

RunningAgent start_agent_on_root(const fs::path& root, const AgentProgram& agent);

// Logs in anew, and returns what this login gets.
Login try_fresh_login(const SshRoute& route, SshAccess& access, Until until);

}  // namespace airgap
