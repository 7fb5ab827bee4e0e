#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/socket.hpp"
#include "core/text.hpp"
#include "settings/engine/tree.hpp"
#include "settings/wishes.hpp"

namespace airgap {

// What a bundle offers, in the terms that the settings need.
struct Offer {
  struct CondaChannel {
    std::string name, upstream;
  };
  struct AptSuite {
    std::string mirror_path, suite;
    Strings components;
    std::string keyring;  // A path in the store; empty for an unsigned suite.
  };

  std::string generation;
  std::string agent;  // The path of the program that serves the mirror.
  bool python_index = false;
  std::vector<CondaChannel> conda_channels;
  std::string apt_architecture;
  std::vector<AptSuite> apt_suites;
  Strings apt_hosts;  // The hosts for which the mirror acts as a proxy.
  Strings images, registries;
  std::string sandbox_image;      // Empty when the bundle has no pause image.
  std::string python_runtime_id;  // Empty when the bundle has no runtime.
  std::string share_id;           // Names the list of shared files, also an empty one.
  std::map<std::string, std::uint64_t> shared_sizes;  // In bytes, by path.
  std::optional<Strings> origins;  // Each SCHEME://HOST[:PORT]; present under mirror_https.
  Strings conda_pythons;           // Such as "3.12".
};

// What is known of a machine. Settings read nothing else, and change nothing.
struct Facts {
  Tree tree;
  // False for a mounted system, which has files but no kernel, services or clock of its own.
  bool live = false;
  std::optional<Offer> offer;

  std::set<std::string> active_units;  // Of those in kUnitsOfInterest.
  std::map<std::string, std::uint64_t> kernel{{"fs.nr_open", 1048576}};
  bool mirror_is_stuck = false;  // It runs, but does not serve what its config names.
  bool in_container = false;
  bool can_raise_limits = true;
  std::uint64_t nofile_ceiling = kHighestNofile;
  std::int64_t clock_skew_s = 0;  // Ahead of the head's when positive.
  Strings debs_to_install;        // "NAME=VERSION", from a simulated install.
  std::string sandbox_image;      // The one that the container runtime uses now.
  Strings present_images;
  Strings addresses;  // Of its interfaces, with no prefix.
  // Whether a TCP connection succeeds. It may take seconds, so call it only when needed.
  std::function<bool(const Endpoint&)> answers = [](const Endpoint&) { return false; };

  bool installs(const std::string& package) const {
    return std::ranges::any_of(debs_to_install,
                               [&](const auto& deb) { return deb.starts_with(package + "="); });
  }
};

inline constexpr const char* kInotifyWatches = "fs.inotify.max_user_watches";
inline constexpr std::array<std::pair<const char*, std::uint64_t>, 2> kLeastInotify{
    {{"fs.inotify.max_user_instances", 1024}, {kInotifyWatches, 65536}}};

// apt and TLS refuse what is dated in the future.
inline constexpr std::int64_t kHarmfulSkewS = 60;

inline constexpr const char* kMirrorUnit = "sky-airgap-mirror.service";
inline constexpr const char* kResolvedUnit = "systemd-resolved.service";
inline constexpr const char* kNetworkManagerUnit = "NetworkManager.service";
inline constexpr const char* kTimesyncdUnit = "systemd-timesyncd.service";
inline constexpr const char* kChronyUnit = "chrony.service";
inline constexpr const char* kSshUnit = "ssh.service";
inline constexpr const char* kContainerdUnit = "containerd.service";
inline constexpr const char* kK3sUnit = "k3s.service";
inline constexpr const char* kK3sAgentUnit = "k3s-agent.service";
inline constexpr const char* kRke2ServerUnit = "rke2-server.service";
inline constexpr const char* kRke2AgentUnit = "rke2-agent.service";
inline constexpr const char* kKubeletUnit = "kubelet.service";
inline constexpr const char* kPodNetworkUnit = "sky-airgap-network.service";
inline constexpr const char* kPodRoutesUnit = "sky-airgap-routes.service";
inline constexpr auto kUnitsOfInterest = {kMirrorUnit,     kResolvedUnit,  kNetworkManagerUnit,
                                          kTimesyncdUnit,  kChronyUnit,    kSshUnit,
                                          kContainerdUnit, kK3sUnit,       kK3sAgentUnit,
                                          kRke2ServerUnit, kRke2AgentUnit, kKubeletUnit,
                                          kPodNetworkUnit, kPodRoutesUnit};

}  // namespace airgap
