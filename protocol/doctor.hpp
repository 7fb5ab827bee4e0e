#pragma once

#include <set>

#include "protocol/node.hpp"
#include "settings/wishes.hpp"

// The requests that look for faults.

namespace airgap {

struct Examination {
  Proofs proofs;
  std::string sandbox_image;      // Every node has it, so the probe pod runs in it.
  std::string agent;              // The path that the probe pod mounts.
  std::uint16_t mirror_port = 0;  // 0 with no mirror.
};
AIRGAP_WIRE_FIELDS(Examination, proofs, sandbox_image, agent, mirror_port)

// The checks at the layers below a pod.
struct Examine {
  static constexpr const char* kName = "examine-node";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Examination;
  Wishes wishes;
  Login login;
  std::int64_t head_time_ms = 0;
};
AIRGAP_WIRE_FIELDS(Examine, wishes, login, head_time_ms)

// What a probe pod is to try.
struct ProbeOrder {
  struct Other {
    std::string node, pod_address, service_address;
  };
  std::string token;
  std::optional<std::uint64_t> nofile;
  Strings dns;
  std::string mirror, proxy;  // URLs; empty for none.
  std::vector<Other> others;
};
AIRGAP_WIRE_FIELDS(ProbeOrder::Other, node, pod_address, service_address)
AIRGAP_WIRE_FIELDS(ProbeOrder, token, nofile, dns, mirror, proxy, others)
inline constexpr std::uint16_t kProbePort = 8080;

// Sent to the node that the probe pod runs on.
struct ProbeFromPod {
  static constexpr const char* kName = "probe-from-pod";
  static constexpr auto kLongestSilence = 2 * kQuickAnswer;
  using Reply = Findings;
  std::string pod_address;
  ProbeOrder order;
};
AIRGAP_WIRE_FIELDS(ProbeFromPod, pod_address, order)

struct OpenedPorts {
  std::set<std::uint16_t> listening;
  std::string firewall;  // "ufw" or "firewalld" when that is turned on; else empty.
};
AIRGAP_WIRE_FIELDS(OpenedPorts, listening, firewall)

// The test for a firewall: one node listens, until a request other than TryPorts or Ping, and
// another connects.
struct OpenPorts {
  static constexpr const char* kName = "open-ports";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = OpenedPorts;
  struct Port {
    Endpoint endpoint;
    bool may_stand_in = false;  // The agent listens there itself when no other program does.
  };
  std::vector<Port> ports;
};
AIRGAP_WIRE_FIELDS(OpenPorts::Port, endpoint, may_stand_in)
AIRGAP_WIRE_FIELDS(OpenPorts, ports)

struct TryPorts {
  static constexpr const char* kName = "try-ports";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Strings;  // The endpoints that took no connection.
  std::vector<Endpoint> endpoints;
};
AIRGAP_WIRE_FIELDS(TryPorts, endpoints)

}  // namespace airgap
