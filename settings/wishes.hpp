#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace airgap {

inline constexpr std::uint64_t kHighestNofile = 1073741816;  // The most that fs.nr_open takes.
inline constexpr const char* kStateDir = "/var/lib/sky-airgap";
inline constexpr std::uint16_t kDefaultMirrorPort = 7480;

// From the distribution, for each node of a cluster that we build.
inline constexpr auto kClusterDebs = {"containerd", "runc",      "containernetworking-plugins",
                                      "iptables",   "conntrack", "iproute2",
                                      "kmod"};

// A member of the cluster. One that did not answer is known by its address or by a name alone.
struct Peer {
  std::string address;
  Strings names;
  std::string host;  // As airgap.yaml has it.
};

// What the operator wants of one machine. A setting that is empty is left alone.
struct Wishes {
  std::optional<std::uint64_t> nofile;
  std::optional<std::string> proxy;
  Strings no_proxy, dns, ntp;
  bool hosts = false;
  std::optional<bool> fuse;
  std::optional<bool> inotify;
  bool set_clock = false;
  Strings turned_off;  // Settings that are to be taken back, by name.

  Strings install_apt;
  Strings head_apt;  // Must be present on the head, in any version.
  bool install_python_runtime = false;
  std::string store_dir = kStateDir;
  std::optional<std::uint64_t> keep_free_bytes;  // Default: what the kubelet wants free.
  std::uint16_t mirror_port = kDefaultMirrorPort;

  std::string head;  // Its address on the private LAN.
  bool builds_cluster = false;
  Strings cluster_ranges;  // Pods and services.
  Strings host_ips;        // The nodes' addresses as pods see them.
  std::vector<Peer> peers;

  std::string login_home;  // Of the user who logs in.
  bool is_head = false;
  std::string address;  // This machine's, on the private LAN; empty when it has none.

  // Our cluster and SkyPilot reach nodes over the LAN; all else works within SSH.
  bool needs_open_ports() const { return builds_cluster || !head_apt.empty(); }
};
void to_json(nlohmann::json& json, const Wishes& wishes);
void from_json(const nlohmann::json& json, Wishes& wishes);

}  // namespace airgap
