#pragma once

#include <map>

#include "core/digest.hpp"
#include "settings/engine/apply.hpp"
#include "settings/facts.hpp"

namespace airgap {

// The agent's answers to the head's requests.

struct Membership {
  bool member = false, built_by_us = false;
  Strings kubectl;  // On a control plane, the command that reaches the cluster as its admin.
  Strings ranges;   // Of pods, then of services, where this machine can tell.
  // A control plane tells these of the whole cluster.
  Strings host_ips, system_images;
  Strings pod_ips;  // Of running pods that have a network of their own.
};

struct Greeting {
  std::string hostname, identity;
  Strings addresses;  // ADDRESS/PREFIX
  Membership cluster;
  std::uint64_t last_run = 0;  // Of the setup that a rollback would undo.
};

struct Assessment {
  std::vector<Change> changes;
  Strings notes;
  std::vector<std::size_t> missing_blobs;  // Their places among the manifest's, sorted.
  std::uint64_t missing_bytes = 0;
  std::string installed_generation;
  bool lacks_bundle = false;
  bool unfinished = false;  // A setup or rollback was cut short, and is not undone yet.
};

// The soft and hard open-file limits that a process really got.
struct FeltLimit {
  std::uint64_t soft = 0, hard = 0;

  // From the output of kPrintLimits.
  static std::optional<FeltLimit> parse(std::string_view text);
};
inline constexpr const char* kPrintLimits = "echo $(ulimit -Sn) $(ulimit -Hn)";

struct PodCensus {
  struct Pod {
    std::string name;  // NAMESPACE/NAME
    FeltLimit limit;
  };
  std::vector<Pod> pods;
  Strings system_images;
};

// One check of `doctor`, at one layer of one machine. It passed unless it has a fault.
struct Finding {
  std::string check;  // A column of its table, such as "limits"; or "skypilot".
  std::string layer;  // "login", "service", "runtime", "pod" or "head".
  std::string fault;  // Stable, like an error's code.
  std::string cause, remedy;
  std::string peer;  // For traffic between pods, the node at the other end.
};
using Findings = std::vector<Finding>;

struct Proofs {
  Findings findings;
  Strings notes;  // What could not be asked.
  std::optional<FeltLimit> service_limit;
};

// What a real login got.
struct Login {
  std::string user;
  std::optional<FeltLimit> limit;
  std::map<std::string, std::string> variables;  // Those of kLoginVariables that are set.
};
inline constexpr auto kLoginVariables = {
    "HOME",        "http_proxy", "https_proxy",   "no_proxy",     "HTTP_PROXY",
    "HTTPS_PROXY", "NO_PROXY",   "PIP_INDEX_URL", "PIP_NO_INDEX", "PIP_CONFIG_FILE"};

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
inline constexpr std::uint16_t kProbePort = 8080;

// Passes when the limit is the wished one or, with none wished, enough for Ray.
Finding judge_limit(const char* layer, const FeltLimit& limit, std::optional<std::uint64_t> wished);

void to_json(nlohmann::json& json, const Endpoint& endpoint);
void from_json(const nlohmann::json& json, Endpoint& endpoint);
void to_json(nlohmann::json& json, const Proofs& proofs);
void from_json(const nlohmann::json& json, Proofs& proofs);
void to_json(nlohmann::json& json, const Login& login);
void from_json(const nlohmann::json& json, Login& login);
void to_json(nlohmann::json& json, const PodCensus& census);
void from_json(const nlohmann::json& json, PodCensus& census);
void to_json(nlohmann::json& json, const Finding& finding);
void from_json(const nlohmann::json& json, Finding& finding);
void to_json(nlohmann::json& json, const ProbeOrder& order);
void from_json(const nlohmann::json& json, ProbeOrder& order);
void to_json(nlohmann::json& json, const Greeting& greeting);
void from_json(const nlohmann::json& json, Greeting& greeting);
void to_json(nlohmann::json& json, const Assessment& assessment);
void from_json(const nlohmann::json& json, Assessment& assessment);
void to_json(nlohmann::json& json, const FeltLimit& limit);
void from_json(const nlohmann::json& json, FeltLimit& limit);
void to_json(nlohmann::json& json, const Undone& undone);
void from_json(const nlohmann::json& json, Undone& undone);

}  // namespace airgap
