#pragma once

#include "settings/facts.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// What a machine's files say about the pods that it runs.

inline constexpr const char* kKubeletConfigPath = "/var/lib/kubelet/config.yaml";
inline constexpr const char* kPodResolverPath = "/etc/sky-airgap/pod/resolv.conf";
inline constexpr const char* kClusterJournal = "cluster-journal";

// "k3s.service", "k3s-agent.service" or "containerd.service"; empty when it has no runtime.
std::string runtime_unit_of(const Tree& tree);
inline bool is_k3s(const std::string& unit) { return unit.starts_with("k3s"); }

bool is_cluster_member(const Tree& tree);
bool is_built_by_us(const Tree& tree);
// The wishes ask for a cluster, and the machine is in no other.
bool joins_our_cluster(const Facts& facts, const Wishes& wishes);

// The unit that these settings reach, also one that this setup installs. Empty for none, and for a
// head that is no cluster node.
std::string runtime_to_configure(const Facts& facts, const Wishes& wishes);

// The file whose name servers pods get.
std::string kubelet_resolver_of(const Tree& tree);
Strings name_servers_in(std::string_view resolv_conf);

// The value of a top-level key in a block-style YAML file; empty when it is not there.
std::string yaml_value_in(std::string_view text, std::string_view key);

}  // namespace airgap
