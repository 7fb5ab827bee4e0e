#pragma once

#include <map>
#include <semaphore>

#include "node-setup/ssh/known_hosts.hpp"
#include "node-setup/ssh/route.hpp"

namespace airgap {

enum class Secret : std::uint8_t { KeyPassphrase, LoginPassword, SudoPassword };

// The environment variable that supplies the secret when there is no terminal.
const char* variable_of(Secret secret);

// The person at the head. One call at a time.
struct SshOperator {
  KnownHosts::Confirm confirm_host;
  bool is_present = false;
  std::function<std::optional<std::string>(const std::string& question)> ask_secret;
};

// What the logins of one command share. Any thread may call.
class SshAccess {
 public:
  SshAccess(SshOptions options, SshOperator person)
      : options_(std::move(options)), person_(std::move(person)) {}

  SshRoute route_to(const Node& node) const { return SshRoute::to(node, options_); }
  KnownHosts& known_hosts_of(const SshRoute& route);

  bool may_get(Secret secret) const;
  // Asked once for each `subject`, a user or a key, and then kept in memory.
  std::optional<std::string> secret(Secret secret, const std::string& subject);
  bool has_asked() const { return asked_; }

  // sshd drops connections beyond ten that have not logged in, and a jump host gets them all.
  std::counting_semaphore<> jump_slots{8};

 private:
  SshOptions options_;
  SshOperator person_;
  std::mutex files_mutex_, person_mutex_;
  std::map<std::vector<fs::path>, KnownHosts> known_hosts_;
  std::map<std::pair<Secret, std::string>, std::optional<std::string>> secrets_;
  std::atomic<bool> asked_ = false;
};

}  // namespace airgap
