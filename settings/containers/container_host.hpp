#pragma once

#include "settings/facts.hpp"
#include "settings/neighbours/config_files.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// What a machine's files say about the pods that it runs.

inline constexpr const char* kUsualKubeletConfig = "/var/lib/kubelet/config.yaml";
inline constexpr const char* kPodResolverPath = "/etc/sky-airgap/pod/resolv.conf";
inline constexpr const char* kClusterJournal = "cluster-journal";

// The unit of k3s, RKE2 or containerd; empty when it has none of them.
std::string runtime_unit_of(const Tree& tree);
// Such as "CRI-O" or "MicroK8s", when that runs its pods; else empty.
std::string unsupported_runtime_of(const Tree& tree);

bool is_cluster_member(const Tree& tree);
bool is_built_by_us(const Tree& tree);
// The wishes ask for a cluster, and the machine is in no other.
bool joins_our_cluster(const Facts& facts, const Wishes& wishes);

// The runtime unit to configure, even if this setup has yet to install it. Empty for none, for an
// unsupported one, and for a head that is no cluster node.
std::string runtime_to_configure(const Facts& facts, const Wishes& wishes);

// The value of a flag such as "--node-ip", wherever the kubelet's unit takes its flags from.
std::optional<ConfigLine> kubelet_flag(const Tree& tree, const std::string& flag);

fs::path kubelet_config_of(const Tree& tree);
// An option that has both a flag and a key, from the flag, the drop-ins or that file.
std::optional<ConfigLine> kubelet_option(const Tree& tree, const std::string& flag,
                                         std::string_view key);

// The file whose name servers pods get.
std::string kubelet_resolver_of(const Tree& tree);
Strings name_servers_in(std::string_view resolv_conf);

// The names or addresses by which this machine's own services reach a cluster's API.
Strings api_servers_of(const Tree& tree);

}  // namespace airgap
