#pragma once

#include <map>

#include "core/kubectl.hpp"
#include "core/process.hpp"
#include "protocol/finding.hpp"
#include "protocol/message.hpp"

// The requests that any command may make of a node.

namespace airgap {

struct Ping : NoFields {
  static constexpr const char* kName = "ping-agent";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = NoFields;
};

struct Membership {
  bool member = false, built_by_us = false;
  Strings kubectl;  // On a control plane, the command that reaches the cluster as its admin.
  Strings ranges;   // Pod ranges, then service ranges, if this machine knows them.
  // Reported by a control plane, for the whole cluster.
  Strings host_ips, system_images;
  Strings pod_ips;  // Of running pods that have a network of their own.
};
AIRGAP_WIRE_FIELDS(Membership, member, built_by_us, kubectl, ranges, host_ips, system_images,
                   pod_ips)

struct Greeting {
  std::string hostname, identity;
  Strings addresses;  // ADDRESS/PREFIX
  Membership cluster;
  std::uint64_t last_run = 0;  // Of the setup that a rollback would undo.
};
AIRGAP_WIRE_FIELDS(Greeting, hostname, identity, addresses, cluster, last_run)

struct Greet : NoFields {
  static constexpr const char* kName = "greet-agent";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = Greeting;
};

// Serves the agent's program to new nodes, until a request other than Greet or Ping.
struct OfferAgent {
  static constexpr const char* kName = "offer-agent";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = bool;  // Whether it listens.
  Endpoint at;
};
AIRGAP_WIRE_FIELDS(OfferAgent, at)

// The limits and environment that a real login got.
struct Login {
  std::string user;
  std::optional<FileLimit> limit;
  std::map<std::string, std::string> variables;  // Those of kLoginVariables that are set.
};
AIRGAP_WIRE_FIELDS(Login, user, limit, variables)
inline constexpr auto kLoginVariables = {
    "HOME",        "http_proxy", "https_proxy",   "no_proxy",     "HTTP_PROXY",
    "HTTPS_PROXY", "NO_PROXY",   "PIP_INDEX_URL", "PIP_NO_INDEX", "PIP_CONFIG_FILE"};

struct Proofs {
  Findings findings;
  Strings notes;  // What could not be asked.
  std::optional<FileLimit> service_limit;
};
AIRGAP_WIRE_FIELDS(Proofs, findings, notes, service_limit)

AIRGAP_WIRE_FIELDS(Outcome, status, out, err)

// As root, in a private folder that holds `files`.
struct RunProgram {
  static constexpr const char* kName = "run-program";
  static constexpr auto kTimeLimit = kSlowAnswer;
  static constexpr auto kLongestSilence = kTimeLimit + kQuickAnswer;
  using Reply = Outcome;
  Strings argv;
  ScratchFiles files;
};
AIRGAP_WIRE_FIELDS(RunProgram, argv, files)

// Runs when the session ends, even if the head is gone. An empty `argv` cancels the command.
struct RunAtEnd {
  static constexpr const char* kName = "run-at-end";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = NoFields;
  Strings argv;
};
AIRGAP_WIRE_FIELDS(RunAtEnd, argv)

}  // namespace airgap
