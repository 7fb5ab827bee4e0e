#include <fmt/format.h>
#include <libssh2.h>

#include <cstring>

#include "node-setup/ssh/session.hpp"

namespace airgap {
namespace {

struct FreeAgent {
  void operator()(LIBSSH2_AGENT* agent) const noexcept { libssh2_agent_free(agent); }
};

// Only the first hidden prompt gets the password: a second prompt asks for something else, or means
// that the password was wrong.
void answer_prompts(const char* /*name*/, int /*name_size*/, const char* /*text*/,
                    int /*text_size*/, int count, const LIBSSH2_USERAUTH_KBDINT_PROMPT* prompts,
                    LIBSSH2_USERAUTH_KBDINT_RESPONSE* answers, void** context) {
  if (count != 1 || prompts[0].echo != 0 || *context == nullptr) return;
  const auto& password = *static_cast<const std::string*>(std::exchange(*context, nullptr));
  answers[0].text = ::strdup(password.c_str());
  answers[0].length = static_cast<unsigned>(password.size());
}

// Methods that need no prompt come first. Each method that fails adds its reason to `tried_`.
class LoginAttempt {
 public:
  LoginAttempt(SshSession& session, const SshRoute& route, SshAccess& access)
      : session_(session), route_(route), access_(access) {}

  void run() {
    if (try_keys(route_.keys) || (route_.named_keys_first && try_locked_keys()) || try_agent() ||
        try_keys(route_.fallback_keys) || try_locked_keys() || try_password())
      return;
    if (tried_.empty()) tried_.emplace_back("there is no key in ~/.ssh and no ssh-agent");
    if (!route_.ignored_options.empty())
      tried_.push_back("sky-airgap cannot honour " + join(route_.ignored_options, " or ") +
                       " of your SSH configuration");
    throw Error{
        Code::LoginRefused, fmt::format("cannot log in as {}: {}", route_.user, join(tried_, "; ")),
        fmt::format("check ssh.user and ssh.key; 'ssh-copy-id' authorises a key. A passphrase or "
                    "password is "
                    "asked on a terminal, or read from {} or {}",
                    variable_of(Secret::KeyPassphrase), variable_of(Secret::LoginPassword))};
  }

 private:
  long attempt(const std::function<long()>& call) {
    const long result = session_.finish(call);
    if (result == LIBSSH2_ERROR_SOCKET_RECV || result == LIBSSH2_ERROR_SOCKET_SEND ||
        result == LIBSSH2_ERROR_SOCKET_DISCONNECT) {
      throw Error{Code::Unreachable, "sshd closed the connection during the login",
                  "it allows only a few tries, so name the right key in ssh.key; or see "
                  "'journalctl -u ssh' there"};
    }
    return result;
  }

  enum class KeyVerdict : std::uint8_t { Accepted, Refused, Unreadable };
  KeyVerdict offer(const fs::path& key, const std::string& passphrase) {
    const long result = attempt([&] {
      return libssh2_userauth_publickey_fromfile(session_.handle(), route_.user.c_str(), nullptr,
                                                 key.c_str(), passphrase.c_str());
    });
    if (result == LIBSSH2_ERROR_FILE || result == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED)
      return KeyVerdict::Unreadable;
    if (result != 0) {
      tried_.push_back(
          key.string() +
          (result == LIBSSH2_ERROR_AUTHENTICATION_FAILED
               ? " was refused"
               : " was not enough, as with a second factor, a key of a type that sshd has "
                 "turned off, or a banner over 32 KiB"));
    }
    return result == 0 ? KeyVerdict::Accepted : KeyVerdict::Refused;
  }

  bool try_keys(const std::vector<fs::path>& keys) {
    for (const fs::path& key : keys) {
      if (!fs::exists(key)) {
        tried_.push_back(key.string() + " does not exist");
        continue;
      }
      const KeyVerdict verdict = offer(key, "");
      if (verdict == KeyVerdict::Accepted) return true;
      if (verdict == KeyVerdict::Unreadable) locked_.push_back(key);
    }
    return false;
  }

  bool try_locked_keys() {
    for (const fs::path& key : std::exchange(locked_, {})) {
      const auto passphrase = access_.secret(Secret::KeyPassphrase, key);
      const KeyVerdict verdict = passphrase ? offer(key, *passphrase) : KeyVerdict::Unreadable;
      if (verdict == KeyVerdict::Accepted) return true;
      if (verdict != KeyVerdict::Unreadable) continue;
      tried_.push_back(key.string() + (passphrase ? " does not open with that passphrase"
                                                  : " has a passphrase, or is no private key"));
    }
    return false;
  }

  bool try_agent() {
    if (!route_.agent_socket) return false;
    const std::unique_ptr<LIBSSH2_AGENT, FreeAgent> agent{libssh2_agent_init(session_.handle())};
    if (agent) libssh2_agent_set_identity_path(agent.get(), route_.agent_socket->c_str());
    if (!agent || libssh2_agent_connect(agent.get()) != 0 ||
        libssh2_agent_list_identities(agent.get()) != 0) {
      tried_.emplace_back("ssh-agent does not answer");
      return false;
    }
    std::size_t count = 0;
    for (libssh2_agent_publickey* key = nullptr;
         libssh2_agent_get_identity(agent.get(), &key, key) == 0; ++count) {
      if (attempt([&] { return libssh2_agent_userauth(agent.get(), route_.user.c_str(), key); }) ==
          0)
        return true;
    }
    tried_.push_back(fmt::format("ssh-agent has {}, none accepted", count_of(count, "key")));
    return false;
  }

  std::string methods_of_server() {
    const char* list = nullptr;
    attempt([&] {
      list = libssh2_userauth_list(session_.handle(), route_.user.c_str(),
                                   static_cast<unsigned>(route_.user.size()));
      return list != nullptr ? 0 : libssh2_session_last_errno(session_.handle());
    });
    return list != nullptr ? list : "";
  }

  // One try only, as more could lock the account.
  bool try_password() {
    const std::string methods = methods_of_server();
    if (libssh2_userauth_authenticated(session_.handle()) == 1) return true;
    const bool is_plain = contains(methods, "password");
    if (!is_plain && !contains(methods, "keyboard-interactive")) return false;
    auto password = access_.secret(Secret::LoginPassword, route_.user);
    if (!password) return false;
    void*& context = *libssh2_session_abstract(session_.handle());
    context = &*password;
    const long result = attempt([&] {
      return is_plain ? libssh2_userauth_password(session_.handle(), route_.user.c_str(),
                                                  password->c_str())
                      : libssh2_userauth_keyboard_interactive(session_.handle(),
                                                              route_.user.c_str(), answer_prompts);
    });
    context = nullptr;
    tried_.emplace_back(result == LIBSSH2_ERROR_PASSWORD_EXPIRED ? "the password has expired"
                                                                 : "the password was refused");
    return result == 0;
  }

  SshSession& session_;
  const SshRoute& route_;
  SshAccess& access_;
  std::vector<fs::path> locked_;
  Strings tried_;
};

}  // namespace

void log_in(SshSession& session, const SshRoute& route, SshAccess& access) {
  LoginAttempt{session, route, access}.run();
}

}  // namespace airgap
