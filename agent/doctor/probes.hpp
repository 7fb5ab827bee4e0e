#pragma once

#include <functional>
#include <optional>

#include "core/socket.hpp"
#include "core/text.hpp"

namespace airgap {

inline constexpr std::uint16_t kDnsPort = 53;

// Each speaks the server's own protocol, and throws Code::Unreachable when no fitting answer comes.
void probe_dns(const Endpoint& server);
void probe_ntp(const Endpoint& server);
void probe_proxy(const Endpoint& server);
void probe_mirror(const Endpoint& server);

// The IPv4 address that a DNS server gives for a name. It serves a check that must come before the
// machine's resolver is set to that server.
std::optional<std::string> look_up_at(const Endpoint& server, const std::string& name);

// Polls until `holds` returns true or the time is up.
bool holds_within(std::chrono::seconds patience, const std::function<bool()>& holds);

// A reply's body; empty when none comes.
std::string http_get(const Endpoint& server, const std::string& path, std::chrono::seconds timeout);
std::string mirror_health(const Endpoint& mirror);

}  // namespace airgap
