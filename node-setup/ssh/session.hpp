#pragma once

#include <chrono>

#include "core/error.hpp"
#include "core/process.hpp"
#include "node-setup/link/remote_program.hpp"
#include "node-setup/ssh/access.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): libssh2's own names.
struct _LIBSSH2_SESSION;
struct _LIBSSH2_CHANNEL;
// NOLINTEND(bugprone-reserved-identifier)

namespace airgap {

// One SSH login, with strict host key checking, that runs `sh`. The stream is that shell's.
class SshSession : public RemoteProgram {
 public:
  // Retries if sshd dropped the connection because it had too many, or while we prompted the user.
  static std::unique_ptr<SshSession> open(const SshRoute& route, SshAccess& access);
  SshSession(const SshRoute& route, SshAccess& access);
  ~SshSession() override;

  // Empty behind a jump host.
  std::string peer_address() const { return proxy_ ? "" : peer_endpoint(socket_.get()).host; }

  // Until this call, a read or write may wait for 30 s. An agent gets longer to take its input.
  void allow_silence() { longest_wait_ = std::chrono::minutes{5}; }

  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view bytes) override;
  bool wait_for_input(std::chrono::milliseconds patience) override;
  std::string complaint() override { return last_lines(errors_, 8); }

  // For login.cpp. `finish` repeats a call of libssh2 until it no longer says "try again".
  _LIBSSH2_SESSION* handle() const { return session_.get(); }
  long finish(const std::function<long()>& call);

 private:
  struct FreeSession {
    void operator()(_LIBSSH2_SESSION* session) const noexcept;
  };
  void connect(const SshRoute& route);
  void shake_hands(const SshRoute& route, KnownHosts& known_hosts);
  [[noreturn]] void refuse_handshake(long result);
  void start_shell();
  void collect_output();
  bool has_ended() const;
  bool is_readable();
  bool is_sending() const;
  void await_socket(std::chrono::milliseconds patience) const;
  void check(long result, std::string_view doing) const;

  std::optional<Child> proxy_;
  Fd socket_;
  std::unique_ptr<_LIBSSH2_SESSION, FreeSession> session_;
  _LIBSSH2_CHANNEL* channel_ = nullptr;  // The session owns it.
  std::string output_, errors_;
  std::chrono::seconds longest_wait_{30};
};

// Tries keys, ssh-agent, and at last a password. Throws Code::LoginRefused.
void log_in(SshSession& session, const SshRoute& route, SshAccess& access);

}  // namespace airgap
