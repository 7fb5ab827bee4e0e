#pragma once

#include "node-setup/link/agent_link.hpp"
#include "node-setup/ssh/access.hpp"

namespace airgap {

// The sh of a login, until it hands over to the agent.
class LoginShell {
 public:
  // Whatever a login prints before this word is not ours.
  static constexpr std::string_view kMark = "@sky-airgap ";

  LoginShell(AgentLink& link, std::string user, SshAccess& access)
      : link_(link), user_(std::move(user)), access_(access) {}

  struct Facts {
    Login login;
    std::string own_address;  // The node's address that sshd accepted the connection on.
  };
  Facts run(std::string_view script);
  // `script` holds no single quote, and prints a marked line first.
  Facts run_as_root(std::string_view script);

  // The rest of the next marked line; absent when the shell has ended. It answers sudo meanwhile.
  std::optional<std::string> next_marked();
  [[noreturn]] void refuse();  // Says why the script did not run.

 private:
  void answer_sudo();

  AgentLink& link_;
  std::string user_;
  SshAccess& access_;
  bool may_prompt_ = false, gave_password_ = false;
};

}  // namespace airgap
