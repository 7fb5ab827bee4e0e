#pragma once

#include "settings/engine/draft.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// Each setting is a pure function in a file of its own. plan.cpp lists them in order.
using Setting = void(const Facts& facts, const Wishes& wishes, Draft& draft);

// The sandbox of `task record` and `task rehearse` gets these too.
Setting plan_pod_clients, plan_pod_https;

// What several settings share.

inline constexpr const char* kSysctlDropIn = "/etc/sysctl.d/90-sky-airgap.conf";
inline constexpr const char* kInotifyDropIn = "/etc/sysctl.d/90-sky-airgap-inotify.conf";
inline constexpr const char* kRuntimeProxyDropInName = "90-sky-airgap-proxy.conf";
inline constexpr const char* kLimitsDropIn = "/etc/security/limits.d/90-sky-airgap.conf";
inline constexpr const char* kServiceProxyDropIn =
    "/etc/systemd/system.conf.d/90-sky-airgap-proxy.conf";
inline constexpr const char* kAptProxyDropIn = "/etc/apt/apt.conf.d/98sky-airgap-proxy";
inline constexpr const char* kResolvedDropIn = "/etc/systemd/resolved.conf.d/90-sky-airgap.conf";
inline constexpr const char* kTimesyncdDropIn = "/etc/systemd/timesyncd.conf.d/90-sky-airgap.conf";

// The files that may name chrony's sources.
std::vector<fs::path> chrony_files(const Tree& tree);

// The wished peers. For a peer that did not answer, missing details come from the last setup.
std::vector<Peer> known_peers(const Facts& facts, const Wishes& wishes);

// Raises each value that is lower, now and at each boot.
void raise_kernel_values(const Facts& facts, const std::map<std::string, std::uint64_t>& least,
                         const fs::path& drop_in, Draft& draft);

std::map<std::string, std::uint64_t> inotify_limits_to_raise(const Tree& tree,
                                                             const Wishes& wishes);

// What this node must not ask a proxy for, with the exceptions that it had before.
Strings direct_hosts_of_node(const Facts& facts, const Wishes& wishes);
Strings proxy_exceptions_in(const std::string& no_proxy);
std::vector<std::pair<std::string, std::string>> proxy_variables(const std::string& proxy,
                                                                 const Strings& direct);
std::string apt_proxy_options(const std::string& proxy);
std::string conda_options(const Offer& offer, const Wishes& wishes, const std::string& mirror);
std::string apt_options(const Offer& offer, const Wishes& wishes, const std::string& mirror);

// Only a runtime that runs is restarted; one that is being installed starts with the new files.
void restart_runtime(const Facts& facts, const std::string& unit, Draft& draft);
// Only adds a note: we cannot tell if a registry's entry is our old copy of "*" or the operator's.
void note_hidden_endpoints(const std::string& registry, const Strings& own, const Strings& for_all,
                           const fs::path& file, Draft& draft);
// Empty when `current` can stay.
std::string sandbox_image_to_set(const Facts& facts, const Wishes& wishes,
                                 const std::string& current, Draft& draft);
Strings pod_name_servers(const Facts& facts, const Wishes& wishes);
void write_pod_resolver(const Facts& facts, const Wishes& wishes, Draft& draft);

}  // namespace airgap
