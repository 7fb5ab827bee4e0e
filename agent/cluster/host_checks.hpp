#pragma once

#include <chrono>
#include <functional>

#include "settings/containers/cluster_node.hpp"

namespace airgap {

// What Kubernetes needs of a machine that is about to join. The checks read its /proc and /sys
// through the facts' tree, and everything else through these probes.
struct HostProbes {
  // The program that has a TCP port; absent when it is free.
  std::function<std::optional<std::string>(const Endpoint&)> holder_of;
  std::function<bool(const std::string& module)> can_load;
  // Whether the file system tells files from folders in a listing, as overlayfs demands.
  std::function<bool(const fs::path&)> lists_file_types;
  std::function<std::chrono::microseconds(const fs::path&)> slow_flush;  // The 99th percentile.

  static HostProbes of_this_machine();
};

// Throws Code::HostUnfit listing each fatal problem. Returns the other problems as warnings.
Strings check_host(const Facts& facts, const MemberWishes& wishes, const PrivateLink& link,
                   const HostProbes& probes);

}  // namespace airgap
