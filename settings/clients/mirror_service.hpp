#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/text.hpp"

namespace airgap {

// The argument of Verb::StartMirror that spares a running mirror the restart.
inline constexpr const char* kInPlace = "in place";

// What the mirror needs to stand in for its bundle's origins.
struct MirrorHttps {
  std::map<std::string, Strings> certificates;  // The hosts of each, by its id.
  std::vector<std::uint16_t> plain_ports;       // Of the http:// origins.
  // Takes the tunnels to other hosts, for the node and its pods.
  std::optional<std::string> proxy;
  Strings pod_ranges;
};

// What the mirror service reads at its start.
struct MirrorConfig {
  std::string store_dir;
  std::string generation;  // The manifest's hash; it is a blob in the store.
  Strings addresses;
  std::uint16_t port = 0;
  std::optional<std::string> proxy;
  // The node's cluster addresses on another network. There the mirror answers only pods.
  std::optional<Strings> pod_addresses, pod_ranges;
  std::optional<MirrorHttps> https;

  static MirrorConfig parse(std::string_view text);
  bool admits(const std::string& own_address, const std::string& client) const;
  std::vector<std::uint16_t> plain_ports() const {
    return https.value_or(MirrorHttps{}).plain_ports;
  }
};

}  // namespace airgap
