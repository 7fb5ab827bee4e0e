#pragma once

#include "protocol/finding.hpp"
#include "skypilot/config/merge.hpp"
#include "skypilot/head/installation.hpp"

namespace airgap {

// doctor's checks of SkyPilot. Each returns faults only, and changes nothing.

Findings check_head_programs();
// Its version, internet check and catalog. `bundle` may be null.
Findings check_sky_installation(const std::optional<SkyInstallation>& sky, const BundleFile* bundle,
                                const Strings& mirrors);
Findings check_sky_config(const fs::path& file, const SkyConfigWishes& wishes);

// Asks each serve controller for its STARTING replicas, and probes them from there as it does.
Findings check_starting_replicas();

// What that probe found.
struct ReplicaProbe {
  std::string service;
  int replica = 0;
  std::string host;
  int port = 0;
  std::string path;
  bool proxied = false;
  std::string connection;  // "open", "refused" or "silent".
  int status = 0;          // Of the readiness request; 0 when it got no reply.
  std::string listeners;   // The replica's /proc/net/tcp and tcp6.
};
// Absent when the replica is about to become ready.
std::optional<Finding> why_not_ready(const ReplicaProbe& probe);

}  // namespace airgap
