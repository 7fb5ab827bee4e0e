#pragma once

#include "bundler/request.hpp"
#include "node-setup/cluster/spec.hpp"
#include "node-setup/ssh/route.hpp"
#include "settings/wishes.hpp"
#include "skypilot/bundle/request.hpp"
#include "wheelhouse/bundle/signature.hpp"

namespace airgap {

// airgap.yaml, as the values that the other folders take.
struct Config {
  fs::path file;
  BundleRequest bundle;
  SkyRequest sky;
  fs::path cache_dir;

  Node default_login;  // The `ssh` section; it has no host.
  std::vector<Node> nodes;
  SshOptions ssh;
  PublicKeys trust;
  std::uint16_t relay_port = kDefaultRelayPort;
  Wishes wishes;
  std::optional<ClusterSpec> cluster;

  static Config load(const fs::path& file);
  static Config parse(std::string_view bytes, const fs::path& file);

  bool wants_bundle() const;
  fs::path beside(const fs::path& name) const { return file.parent_path() / name; }
  // A path as the user wrote it: from "~/", absolute, or relative to the file.
  fs::path local_path(const std::string& written) const;
};

class YamlValue;
void read_nodes(const YamlValue& root, Config& config);
void read_wishes(const YamlValue& root, Config& config);
void read_skypilot(const YamlValue& bundle, Config& config);
void read_kubernetes(const YamlValue& section, Config& config);
WantedList wanted_in(const YamlValue& list);
WantedList models_in(const YamlValue& list);

inline constexpr const char* kDefaultBundleName = "airgap.bundle";

}  // namespace airgap
