#pragma once

#include <stop_token>

#include "wheelhouse/mirror/http_server.hpp"
#include "wheelhouse/relay/intake.hpp"

namespace airgap {

// The two ends of a link between nodes. The child sends an HTTP upgrade with the run's token, then
// one line of JSON with what it needs. The parent sends those bytes in order, as they reach its own
// disk, and after each blob one byte that says whether its own copy passed the check.
inline constexpr const char* kRelayProtocol = "sky-airgap-relay/1";
inline constexpr char kCopyChecked = '+';
inline constexpr char kCopyWithdrawn = '!';

// Serves until it is destroyed. Only the token's holders get anything, as bytes may be unchecked.
std::unique_ptr<HttpServer> serve_relay(Intake& intake, const Endpoint& endpoint,
                                        const std::string& token);

// Fills `intake` from one parent until it is complete or stopped, or the parent fails it.
// Throws only for a fault of this machine.
RelayFault pull_from_peer(Intake& intake, const Endpoint& parent, const std::string& token,
                          const std::stop_token& stop);

}  // namespace airgap
