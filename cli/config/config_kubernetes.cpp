#include <fmt/format.h>

#include <algorithm>

#include "cli/config/config.hpp"
#include "core/address.hpp"
#include "core/json.hpp"
#include "core/version.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

std::string read_range(const YamlValue& value, const std::string& usual) {
  if (!value) return usual;
  if (!contains(value.text(), "/") || !AddressRange::parse(value.text())) {
    throw value.fault(fmt::format("is '{}'", value.text()), "write a range such as " + usual);
  }
  return value.text();
}

std::string read_version(const YamlValue& value) {
  const Version oldest{{1, 31}};  // The first whose kubeadm reads v1beta4.
  std::string version{trim(value.text(), "v ")};
  const Version parsed = Version::parse(version).value_or(Version{});
  if (parsed.numbers.size() != 3 || parsed.numbers[0] != 1 || parsed < oldest) {
    throw value.fault(fmt::format("is '{}'", value.text()),
                      "write a whole version from 1.31.0 on, such as 1.34.3");
  }
  return version;
}

std::string read_patch(const YamlValue& patch) {
  if (patch.kind() != YamlValue::Kind::Map)
    throw patch.fault("must hold 'key: value' lines", "write the fields to change");
  return dump(patch.as_json());
}

void read_patches(const YamlValue& section, ClusterSpec& spec) {
  section.allow_only({"cluster", "init", "join", "kubelet", "kube_proxy", "addons"});
  for (const auto& patch : section.children()) {
    if (patch && patch.key() != "addons") spec.patches[patch.key()] = read_patch(patch);
  }
  for (const YamlValue* patch : section["addons"].items()) {
    if (!(*patch)["apiVersion"] || !(*patch)["kind"] || !(*patch)["metadata"]["name"]) {
      throw patch->fault("has an entry that does not name its object",
                         "give each an apiVersion, a kind and a metadata.name");
    }
    spec.addon_patches.push_back(read_patch(*patch));
  }
}

// The control plane is a node of the cluster, even when it runs no pods of the user's.
void imply_head(Config& config) {
  const std::string& head = config.wishes.head;
  if (head.empty() || std::ranges::find(config.nodes, head, &Node::host) != config.nodes.end())
    return;
  Node node = config.default_login;
  node.host = head;
  node.implied = true;
  config.nodes.insert(config.nodes.begin(), node);
}

}  // namespace

void read_kubernetes(const YamlValue& section, Config& config) {
  section.allow_only({"version", "pod_cidr", "service_cidr", "image_repository", "network",
                      "isolate_head", "manifests", "patches"});
  if (!section) return;
  ClusterSpec spec;
  spec.pod_cidr = read_range(section["pod_cidr"], spec.pod_cidr);
  spec.service_cidr = read_range(section["service_cidr"], spec.service_cidr);
  config.wishes.cluster_ranges = {spec.pod_cidr, spec.service_cidr};
  const YamlValue& version = section["version"];
  if (!version) {
    for (const auto& key : section.children()) {
      if (key && !key.key().ends_with("_cidr"))
        throw key.fault("is for a cluster that we build", "add kubernetes.version");
    }
    return;
  }
  spec.version = read_version(version);
  if (const auto& repository = section["image_repository"])
    spec.image_repository = repository.text();
  if (const auto& network = section["network"]) {
    if (!has({"bridge", "none"}, network.text())) {
      throw network.fault(fmt::format("is '{}'", network.text()),
                          "write bridge, or none when a manifest brings a CNI");
    }
    spec.bridge_network = network.text() == "bridge";
  }
  if (const auto& isolate = section["isolate_head"]) spec.isolate_head = isolate.flag();
  read_patches(section["patches"], spec);
  imply_head(config);
  try {
    Strings addresses{config.wishes.head};
    for (const auto& node : config.nodes) addresses.push_back(node.host);
    spec.check_ranges(addresses, config.nodes.size());
  } catch (Error& error) {
    error.cause = section.origin().says(error.cause);
    throw;
  }

  config.bundle.kubernetes = {
      {spec.version, version.origin()}, image_configuration(spec), wanted_in(section["manifests"])};
  for (const char* deb : kClusterDebs) config.bundle.blade_apt.push_back({deb, version.origin()});
  config.wishes.builds_cluster = true;
  config.cluster = std::move(spec);
}

}  // namespace airgap
