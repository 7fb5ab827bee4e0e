#include "node-setup/ssh/session.hpp"

#include <fmt/format.h>
#include <libssh2.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <random>
#include <thread>

#include "core/files.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

constexpr auto kConnectTimeout = 10s;
constexpr std::size_t kMaxBufferedBytes = 1UL << 20;

// libssh2 1.11's ChaCha20 is plain C and slow, and its AES-GCM is reported to crash on bad lengths.
constexpr const char* kCiphers =
    "aes128-ctr,aes192-ctr,aes256-ctr,aes128-gcm@openssh.com,aes256-gcm@openssh.com,"
    "chacha20-poly1305@openssh.com";

struct DroppedAtOnce : Error {
  using Error::Error;
};

// A server with several keys must show one that we can check.
std::string host_key_algorithms(Strings types) {
  for (const char* type : {"ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
                           "ecdsa-sha2-nistp521", "ssh-rsa"}) {
    add_once(types, type);
  }
  return replace_all(join(types, ","), "ssh-rsa", "rsa-sha2-512,rsa-sha2-256");
}

// The file is a list of keys, or a KRL, which only ssh-keygen reads.
void require_not_revoked(const HostKey& key, const fs::path& file) {
  const std::string list = read_file(file);
  const std::string encoded = to_base64(key.blob);
  const bool is_revoked = list.starts_with("SSHKRL")
                              ? !run({.argv = {"ssh-keygen", "-Q", "-f", file, "/dev/stdin"},
                                      .input = key.type() + " " + encoded + "\n"})
                                     .ok()
                              : contains(list, encoded);
  if (!is_revoked) return;
  throw Error{Code::HostKeyChanged,
              fmt::format("its host key, {}, is revoked in {}", key.fingerprint(), file.string()),
              "give that machine a new host key"};
}

void notice_dead_peer_in_a_minute(int socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60000);
}

}  // namespace

void SshSession::FreeSession::operator()(LIBSSH2_SESSION* session) const noexcept {
  libssh2_session_set_timeout(session, 200);
  libssh2_session_set_blocking(session, 1);
  libssh2_session_free(session);
}

std::unique_ptr<SshSession> SshSession::open(const SshRoute& route, SshAccess& access) {
  constexpr int kMostTries = 8;
  std::minstd_rand random{std::random_device{}()};
  for (int tries = 1;; ++tries) {
    const auto started = std::chrono::steady_clock::now();
    try {
      return std::make_unique<SshSession>(route, access);
    } catch (const DroppedAtOnce&) {
      if (tries == kMostTries) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds{tries * (50 + random() % 400)});
    } catch (const Error& error) {
      const bool waited = access.has_asked() && std::chrono::steady_clock::now() - started > 15s;
      if (tries > 1 || !waited || error.code != Code::Unreachable) throw;
    }
  }
}

SshSession::SshSession(const SshRoute& route, SshAccess& access) {
  static const int initialised = libssh2_init(0);
  session_.reset(initialised == 0 ? libssh2_session_init() : nullptr);
  if (!session_) throw std::bad_alloc{};
  libssh2_session_set_blocking(handle(), 0);
  {
    const bool jumps = !route.proxy_command.empty();
    if (jumps) access.jump_slots.acquire();
    const auto release = [](SshAccess* held) { held->jump_slots.release(); };
    const std::unique_ptr<SshAccess, decltype(release)> slot{jumps ? &access : nullptr, release};
    connect(route);
    shake_hands(route, access.known_hosts_of(route));
  }
  log_in(*this, route, access);
  start_shell();
}

void SshSession::connect(const SshRoute& route) {
  if (route.proxy_command.empty()) {
    socket_ = connect_to(route.endpoint, Protocol::Tcp, kConnectTimeout, route.segment_bytes);
    return notice_dead_peer_in_a_minute(socket_.get());
  }
  std::array<int, 2> ends{};
  check_errno(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create",
              "a socket");
  socket_ = Fd{ends[0]};
  proxy_.emplace(Command{.argv = route.proxy_command}, Fd{ends[1]});
}

void SshSession::refuse_handshake(long result) {
  if (proxy_) {
    std::array<char, 4096> buffer{};
    pollfd errors{proxy_->err.get(), 0};  // With no events, poll waits for the hang-up.
    ::poll(&errors, 1, 500);
    errors.events = POLLIN;
    const std::size_t count = ::poll(&errors, 1, 0) > 0 ? read_some(errors.fd, buffer, "ssh") : 0;
    const std::string said{trim({buffer.data(), count})};
    if (!said.empty() && !contains(said, "kex_exchange_identification")) {
      throw Error{Code::Unreachable,
                  "its ProxyJump or ProxyCommand failed:\n" + last_lines(said, 6),
                  "check that ssh reaches the jump host with no question; it needs a known host "
                  "key, and a key "
                  "with no passphrase or in ssh-agent"};
    }
  }
  const char* banner = libssh2_session_banner_get(handle());
  if (banner == nullptr || !std::string_view{banner}.starts_with("SSH-")) {
    throw DroppedAtOnce{
        Code::Unreachable, "it keeps closing the connection before SSH begins",
        "check that sshd has that port, its MaxStartups, and /etc/hosts.deny there"};
  }
  check(result, "the SSH handshake failed");
  throw std::logic_error{"a handshake that worked was refused"};
}

// With the socket shut, freeing the session waits for no reply.
SshSession::~SshSession() {
  libssh2_session_disconnect(handle(), "done");
  ::shutdown(socket_.get(), SHUT_RDWR);
}

void SshSession::shake_hands(const SshRoute& route, KnownHosts& known_hosts) {
  const std::string algorithms = host_key_algorithms(known_hosts.recorded_types(route.recorded_as));
  libssh2_session_method_pref(handle(), LIBSSH2_METHOD_HOSTKEY, algorithms.c_str());
  libssh2_session_method_pref(handle(), LIBSSH2_METHOD_CRYPT_CS, kCiphers);
  libssh2_session_method_pref(handle(), LIBSSH2_METHOD_CRYPT_SC, kCiphers);
  const long result = finish([&] { return libssh2_session_handshake(handle(), socket_.get()); });
  if (result < 0) refuse_handshake(result);
  std::size_t size = 0;
  const char* key = libssh2_session_hostkey(handle(), &size, nullptr);
  if (!route.revoked_keys.empty()) require_not_revoked({{key, size}}, route.revoked_keys);
  known_hosts.require_trusted(route.recorded_as, {{key, size}});
}

void SshSession::start_shell() {
  check(finish([&] {
          channel_ = libssh2_channel_open_session(handle());
          return channel_ != nullptr ? 0 : libssh2_session_last_errno(handle());
        }),
        "sshd refused a session");
  // Every login shell parses this command the same way.
  check(finish([&] { return libssh2_channel_exec(channel_, "exec sh"); }),
        "sshd refused to run sh");
}

long SshSession::finish(const std::function<long()>& call) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_;
  for (;;) {
    throw_if_interrupted();
    const long result = call();
    if (result != LIBSSH2_ERROR_EAGAIN) return result;
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error{Code::Unreachable,
                  fmt::format("it accepted the connection, then was silent for {} s",
                              longest_wait_.count()),
                  "check that sshd runs on that port and that a login with ssh works"};
    }
    await_socket(100ms);
  }
}

bool SshSession::is_sending() const {
  return (libssh2_session_block_directions(handle()) & LIBSSH2_SESSION_BLOCK_OUTBOUND) != 0;
}

void SshSession::await_socket(std::chrono::milliseconds patience) const {
  pollfd wanted{socket_.get(), static_cast<short>(is_sending() ? POLLOUT : POLLIN)};
  ::poll(&wanted, 1, static_cast<int>(patience.count()));
}

void SshSession::check(long result, std::string_view doing) const {
  if (result >= 0) return;
  char* reason = nullptr;
  libssh2_session_last_error(handle(), &reason, nullptr, 0);
  throw Error{Code::Unreachable, fmt::format("{}: {}", doing, reason),
              "check that a login with ssh works, then run the same command again"};
}

// Unread output, on either stream, would stall the channel.
void SshSession::collect_output() {
  std::array<char, 16384> buffer{};
  for (const int stream : {0, SSH_EXTENDED_DATA_STDERR}) {
    std::string& into = stream == 0 ? output_ : errors_;
    while (output_.size() < kMaxBufferedBytes) {
      const ssize_t count = libssh2_channel_read_ex(channel_, stream, buffer.data(), buffer.size());
      // A read may send a window update, and only the same call can finish a half-sent packet.
      if (count == LIBSSH2_ERROR_EAGAIN && is_sending()) {
        throw_if_interrupted();
        await_socket(100ms);
        continue;
      }
      if (count == 0 || count == LIBSSH2_ERROR_EAGAIN) break;
      check(count, "the connection was lost");
      into.append(buffer.data(), static_cast<std::size_t>(count));
      if (errors_.size() > kMaxBufferedBytes) errors_.erase(0, errors_.size() / 2);
    }
  }
}

bool SshSession::has_ended() const { return libssh2_channel_eof(channel_) == 1; }

bool SshSession::is_readable() {
  if (output_.empty()) collect_output();
  // Reading stderr may have buffered packets of stdout, which polling the socket would not show.
  if (output_.empty() && libssh2_poll_channel_read(channel_, 0) == 1) collect_output();
  return !output_.empty() || has_ended();
}

bool SshSession::wait_for_input(std::chrono::milliseconds patience) {
  if (is_readable()) return true;
  await_socket(patience);
  return is_readable();
}

std::size_t SshSession::read(std::span<char> buffer) {
  finish([&] { return is_readable() ? 0 : LIBSSH2_ERROR_EAGAIN; });
  const std::size_t count = output_.copy(buffer.data(), buffer.size());
  output_.erase(0, count);
  return count;
}

void SshSession::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const long count = finish([&]() -> long {
      const ssize_t sent = libssh2_channel_write(channel_, bytes.data(), bytes.size());
      if (sent != 0 && sent != LIBSSH2_ERROR_EAGAIN) return sent;
      if (libssh2_channel_window_write(channel_) > 0) return LIBSSH2_ERROR_EAGAIN;
      // The window is full, and stays so if the program has ended.
      collect_output();
      if (has_ended()) return LIBSSH2_ERROR_CHANNEL_CLOSED;
      return libssh2_channel_window_write(channel_) > 0 ? 0 : LIBSSH2_ERROR_EAGAIN;
    });
    check(count, "the connection was lost");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace airgap
