#include "node-setup/ssh/access.hpp"

#include "core/process.hpp"

namespace airgap {

const char* variable_of(Secret secret) {
  if (secret == Secret::KeyPassphrase) return "SKY_AIRGAP_KEY_PASSPHRASE";
  return secret == Secret::LoginPassword ? "SKY_AIRGAP_SSH_PASSWORD" : "SKY_AIRGAP_SUDO_PASSWORD";
}

KnownHosts& SshAccess::known_hosts_of(const SshRoute& route) {
  const auto confirm = [this](const Endpoint& host, const HostKey& key) {
    const std::scoped_lock lock{person_mutex_};
    asked_ = true;
    return person_.confirm_host(host, key);
  };
  const std::scoped_lock lock{files_mutex_};
  return known_hosts_.try_emplace(route.known_hosts, route.known_hosts, confirm).first->second;
}

bool SshAccess::may_get(Secret secret) const {
  return person_.is_present || environment_value(variable_of(secret));
}

std::optional<std::string> SshAccess::secret(Secret secret, const std::string& subject) {
  if (auto given = environment_value(variable_of(secret)); given || !person_.is_present)
    return given;
  const std::scoped_lock lock{person_mutex_};
  const auto [known, is_new] = secrets_.try_emplace({secret, subject});
  if (is_new) {
    asked_ = true;
    const char* question = secret == Secret::KeyPassphrase   ? "Passphrase of "
                           : secret == Secret::LoginPassword ? "SSH password of "
                                                             : "sudo password of ";
    known->second = person_.ask_secret(question + subject);
    if (known->second == "") known->second.reset();
  }
  return known->second;
}

}  // namespace airgap
