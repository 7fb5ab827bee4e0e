#include <fmt/format.h>
#include <libssh2.h>

#include "core/files.hpp"
#include "core/process.hpp"
#include "node-setup/ssh_session.hpp"

namespace airgap {
namespace {

struct FreeAgent {
  void operator()(LIBSSH2_AGENT* agent) const noexcept { libssh2_agent_free(agent); }
};

// Each way in adds to `tried` why it did not work.
bool try_key_file(SshSession& session, const Node& node, const fs::path& key, Strings& tried) {
  if (!fs::exists(key)) {
    tried.push_back(key.string() + " does not exist");
    return false;
  }
  const long result = session.finish([&] {
    return libssh2_userauth_publickey_fromfile(session.handle(), node.user.c_str(), nullptr,
                                               key.c_str(), "");
  });
  if (result == LIBSSH2_ERROR_SOCKET_RECV || result == LIBSSH2_ERROR_SOCKET_SEND ||
      result == LIBSSH2_ERROR_SOCKET_DISCONNECT) {
    throw Error{Code::Unreachable, "sshd closed the connection during the login",
                "see 'journalctl -u ssh' there"};
  }
  const bool unreadable =
      result == LIBSSH2_ERROR_FILE || result == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED;
  tried.push_back(key.string() +
                  (unreadable ? " has a passphrase, or is no private key" : " was refused"));
  return result == 0;
}

bool try_agent(SshSession& session, const Node& node, Strings& tried) {
  if (!environment_value("SSH_AUTH_SOCK")) return false;
  const std::unique_ptr<LIBSSH2_AGENT, FreeAgent> agent{libssh2_agent_init(session.handle())};
  if (!agent || libssh2_agent_connect(agent.get()) != 0 ||
      libssh2_agent_list_identities(agent.get()) != 0) {
    tried.emplace_back("ssh-agent does not answer");
    return false;
  }
  std::size_t count = 0;
  for (libssh2_agent_publickey* key = nullptr;
       libssh2_agent_get_identity(agent.get(), &key, key) == 0; ++count) {
    const auto offer = [&] { return libssh2_agent_userauth(agent.get(), node.user.c_str(), key); };
    if (session.finish(offer) == 0) return true;
  }
  tried.push_back(fmt::format("ssh-agent has {}, none accepted", count_of(count, "key")));
  return false;
}

}  // namespace

void log_in(SshSession& session, const Node& node) {
  Strings tried;
  if (!node.key.empty() && try_key_file(session, node, node.key, tried)) return;
  if (try_agent(session, node, tried)) return;
  if (node.key.empty()) {
    for (const char* name : {"id_ed25519", "id_ecdsa", "id_rsa"}) {
      const fs::path key = home_directory() / ".ssh" / name;
      if (fs::exists(key) && try_key_file(session, node, key, tried)) return;
    }
  }
  throw Error{
      Code::LoginRefused,
      fmt::format("cannot log in as {}: {}", node.user,
                  tried.empty() ? "there is no key in ~/.ssh and no ssh-agent" : join(tried, "; ")),
      "check ssh.user and ssh.key; 'ssh-copy-id' authorises a key, and 'ssh-add' unlocks one "
      "that has a passphrase"};
}

}  // namespace airgap
