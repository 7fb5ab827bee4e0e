#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/fd.hpp"

namespace airgap {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
  std::string text() const;
};

enum class Protocol : std::uint8_t { Tcp, Udp };

// Tries each of the host's addresses. `timeout` also applies to reads and writes on the socket.
// `segment_bytes` limits the size of TCP segments, in both directions. Throws Code::Unreachable.
Fd connect_to(const Endpoint& endpoint, Protocol protocol, std::chrono::milliseconds timeout,
              std::optional<int> segment_bytes = {});

// Whether a TCP connection succeeds within a few seconds.
bool accepts_connections(const Endpoint& endpoint);
// Tries the endpoints in parallel, and returns those that accept no connection, as text.
std::vector<std::string> silent_among(const std::vector<Endpoint>& endpoints);

// Works even while the address is not up yet, as at boot. Port 0 takes a free one.
Fd listen_on(const Endpoint& endpoint);

void set_socket_timeout(int socket, std::chrono::milliseconds timeout);
Endpoint local_endpoint(int socket);
Endpoint peer_endpoint(int socket);

// False when the peer is gone or stalls.
bool send_all(int socket, std::string_view bytes, int flags = 0);
// Empty when the peer is gone or stalls.
std::string_view receive_some(int socket, std::span<char> buffer);

}  // namespace airgap
