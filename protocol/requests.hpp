#pragma once

#include "protocol/cluster.hpp"
#include "protocol/doctor.hpp"
#include "protocol/relay.hpp"
#include "protocol/setup.hpp"

namespace airgap {

template <typename... Types>
struct TypeList {
  template <typename Type>
  static constexpr bool kHas = (std::is_same_v<Type, Types> || ...);
};

// The head can ask only these, and the agent compiles only with a handler for each.
using Requests =
    TypeList<Ping, Greet, OfferAgent, RunProgram, RunAtEnd, FindManifest, Assess, PrepareSetup,
             StageBundle, Apply, ConfirmSetup, DropOldContent, Prove, RemoveDamagedBlobs,
             ReadMisses, RollBack, RemoveAll, JoinRelay, ReceiveBlobs, FindBlobs, LendBytes,
             CheckMember, PrepareMember, ResetMember, NameAccelerator, CountPods, Examine,
             ProbeFromPod, OpenPorts, TryPorts>;

// These act on the machine that the agent runs on, so it refuses them for a mounted system.
using RequestsOfRunningSystem =
    TypeList<RunProgram, RunAtEnd, CheckMember, PrepareMember, ResetMember, NameAccelerator,
             CountPods, Examine, ProbeFromPod>;

template <typename Type>
concept AgentRequest = Requests::kHas<Type>;

}  // namespace airgap
