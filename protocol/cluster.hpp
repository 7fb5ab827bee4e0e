#pragma once

#include "protocol/node.hpp"
#include "settings/containers/cluster_node.hpp"

// The requests about a node's place in a cluster.

namespace airgap {

// Changes nothing. Fails when the machine cannot become a member.
struct CheckMember {
  static constexpr const char* kName = "check-member";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Strings;  // Warnings.
  MemberWishes wishes;
};
AIRGAP_WIRE_FIELDS(CheckMember, wishes)

// Readies the machine for kubeadm, or brings its routes up to date.
struct PrepareMember {
  static constexpr const char* kName = "prepare-member";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = std::size_t;  // The count of changes.
  MemberWishes wishes;
};
AIRGAP_WIRE_FIELDS(PrepareMember, wishes)

struct ResetMember : NoFields {
  static constexpr const char* kName = "reset-member";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Strings;  // Notes.
};

struct NameAccelerator : NoFields {
  static constexpr const char* kName = "name-accelerator";
  static constexpr auto kLongestSilence = 2 * kQuickAnswer;  // nvidia-smi gets one minute.
  using Reply = std::string;  // As its driver names it; empty when there is none.
};

struct PodCensus {
  struct Pod {
    std::string name;  // NAMESPACE/NAME
    FileLimit limit;
  };
  std::vector<Pod> pods;
  Strings system_images;
};
AIRGAP_WIRE_FIELDS(PodCensus::Pod, name, limit)
AIRGAP_WIRE_FIELDS(PodCensus, pods, system_images)

struct CountPods : NoFields {
  static constexpr const char* kName = "count-pods";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = PodCensus;
};

}  // namespace airgap
