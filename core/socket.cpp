#include "core/socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>
#include <system_error>

#include "core/address.hpp"
#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

Addresses look_up(const Endpoint& endpoint, int type, Code failure) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = type};
  addrinfo* first = nullptr;
  const int status =
      ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &first);
  if (status != 0) {
    throw Error{failure,
                fmt::format("cannot resolve '{}': {}", endpoint.host, ::gai_strerror(status)),
                "check the name, or write the address instead"};
  }
  return {first, &::freeaddrinfo};
}

void turn_on(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

// Returns the error number, or 0.
int connect_within(int socket, const addrinfo& address, std::chrono::milliseconds timeout) {
  if (::connect(socket, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (pollfd wanted{socket, POLLOUT}; ::poll(&wanted, 1, 100) <= 0;) {
    throw_if_interrupted();
    if (std::chrono::steady_clock::now() > deadline) return ETIMEDOUT;
  }
  int number = 0;
  socklen_t size = sizeof number;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &number, &size);
  return number;
}

Endpoint endpoint_by(int socket, decltype(::getsockname) ask) {
  sockaddr_in6 storage{};  // The port is at the same offset for IPv4.
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  ask(socket, address, &size);
  return {address_text(address), ntohs(storage.sin6_port)};
}

}  // namespace

std::string Endpoint::text() const { return host_and_port(host, port); }

Fd connect_to(const Endpoint& endpoint, Protocol protocol, std::chrono::milliseconds timeout,
              std::optional<int> segment_bytes) {
  const int type = protocol == Protocol::Tcp ? SOCK_STREAM : SOCK_DGRAM;
  const Addresses addresses = look_up(endpoint, type, Code::Unreachable);
  int failure = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Fd socket{::socket(address->ai_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    if (segment_bytes)
      ::setsockopt(socket.get(), IPPROTO_TCP, TCP_MAXSEG, &*segment_bytes, sizeof(int));
    failure = socket ? connect_within(socket.get(), *address, timeout) : errno;
    if (failure != 0) continue;
    ::fcntl(socket.get(), F_SETFL, 0);
    set_socket_timeout(socket.get(), timeout);
    turn_on(socket.get(), IPPROTO_TCP, TCP_NODELAY);
    return socket;
  }
  throw Error{Code::Unreachable,
              fmt::format("cannot connect to {}: {}", endpoint.text(),
                          std::generic_category().message(failure)),
              "check that it is powered on and cabled, and that the address and port are right"};
}

bool accepts_connections(const Endpoint& endpoint) try {
  // Long enough for a lost first packet to be sent again, twice.
  connect_to(endpoint, Protocol::Tcp, std::chrono::milliseconds{3500});
  return true;
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return false;
}

std::vector<std::string> silent_among(const std::vector<Endpoint>& endpoints) {
  constexpr std::size_t kAtOnce = 256;
  std::vector<std::string> silent;
  for (std::size_t first = 0; first < endpoints.size(); first += kAtOnce) {
    std::vector<std::future<bool>> tries;
    for (std::size_t i = first; i < std::min(endpoints.size(), first + kAtOnce); ++i)
      tries.push_back(std::async(std::launch::async, accepts_connections, endpoints[i]));
    for (std::size_t i = 0; i < tries.size(); ++i) {
      if (!tries[i].get()) silent.push_back(endpoints[first + i].text());
    }
  }
  return silent;
}

Fd listen_on(const Endpoint& endpoint) {
  const Addresses address = look_up(endpoint, SOCK_STREAM, Code::ListenFailed);
  Fd socket{::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  turn_on(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  turn_on(socket.get(), IPPROTO_IP, IP_FREEBIND);
  turn_on(socket.get(), IPPROTO_TCP, TCP_NODELAY);
  if (::bind(socket.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    const std::string reason = std::generic_category().message(errno);
    throw Error{Code::ListenFailed, fmt::format("cannot listen on {}: {}", endpoint.text(), reason),
                "choose another port, or stop the program that has this one"};
  }
  return socket;
}

void set_socket_timeout(int socket, std::chrono::milliseconds timeout) {
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
  }
}

Endpoint local_endpoint(int socket) { return endpoint_by(socket, ::getsockname); }
Endpoint peer_endpoint(int socket) { return endpoint_by(socket, ::getpeername); }

bool send_all(int socket, std::string_view bytes, int flags) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::send(socket, bytes.data(), bytes.size(), flags | MSG_NOSIGNAL));
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::string_view receive_some(int socket, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(::recv(socket, buffer.data(), buffer.size(), 0));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace airgap
