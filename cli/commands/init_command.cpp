#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/terminal/output.hpp"
#include "core/address.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "skypilot/cluster_view.hpp"
#include "skypilot/head/installation.hpp"

namespace airgap {
namespace {

constexpr const char* kTemplate =
    R"(# Every key is optional, and a setting that is left out is left alone.
version: 1

# What the blades run. This is what this machine runs.
target: {{os: {os}, arch: {arch}}}

# What the blades can install with no internet.
bundle:
  conda: [python=3.10]
  pip: ["ray[default]"]
  apt: [rsync]
  {skypilot}
  # tasks: [serve.yaml]    # all that these SkyPilot tasks fetch
  # models: ["hf:HuggingFaceTB/SmolLM2-135M-Instruct"]

# Pods fetch what is bundled by its usual URL, so tasks need no edit.
mirror_https: true

# What is installed on each blade right away.
install:
  runtime: true    # the conda and pip lists, in /opt/sky-airgap/runtime

# The head's address on the private LAN.
# This machine has: {addresses}
{head_line}
# ssh: {{user: ubuntu, key: ~/.ssh/id_ed25519}}
nodes:
{nodes}
settings:
  nofile: 1048576
  # These name servers of yours. None is needed.
  # proxy: http://{head}:3128
  # dns: [{head}]
  # ntp: [{head}]
)";

struct Surroundings {
  Strings addresses;  // This machine's, as ADDRESS/PREFIX.
  std::string head;
  Strings nodes;
  std::string skypilot;
};

bool range_has(const std::string& range, const std::string& address) {
  const auto parsed = AddressRange::parse(range);
  return parsed && parsed->covers(address);
}

// Our address on the nodes' subnet, or else a private one, best on a link with no default route.
std::string private_address_among(const std::vector<Interface>& interfaces, const Strings& nodes) {
  Strings routed;
  for (const auto& line : lines_of(read_file_if_present("/proc/net/route").value_or(""))) {
    if (const Strings words = words_of(line); words.size() > 1 && words[1] == "00000000")
      routed.push_back(words[0]);
  }
  const auto merit = [&](const Interface& one) {
    const bool is_beside =
        std::ranges::any_of(nodes, [&](const auto& node) { return range_has(one.range, node); });
    const bool is_private = std::ranges::any_of(
        std::array{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"},
        [&](const char* range) { return range_has(range, without_prefix(one.range)); });
    return is_beside ? 3 : !is_private ? 0 : has(routed, one.name) ? 1 : 2;
  };
  const auto best = std::ranges::max_element(interfaces, {}, merit);
  return best == interfaces.end() || merit(*best) == 0 ? "" : without_prefix(best->range);
}

bool is_for_containers(const Interface& one) {
  return std::ranges::any_of(std::array{"br-", "cali", "cilium", "cni", "docker", "flannel", "lxc",
                                        "lxd", "podman", "veth", "virbr"},
                             [&](const char* start) { return one.name.starts_with(start); });
}

Surroundings look_around(const std::string& given_nodes) {
  Surroundings found;
  if (!given_nodes.empty()) found.nodes = patterns_in(given_nodes);
  for (const auto& node : given_nodes.empty() ? view_nodes().value_or(std::vector<KubernetesNode>{})
                                              : std::vector<KubernetesNode>{}) {
    found.nodes.push_back(node.addresses.empty() ? node.name : node.addresses[0]);
  }
  Strings hosts;
  for (const auto& pattern : found.nodes)
    std::ranges::copy(expand_hosts(pattern), std::back_inserter(hosts));
  std::vector<Interface> interfaces = own_interfaces();
  std::erase_if(interfaces, [](const Interface& one) {
    return contains(one.range, ":") || is_for_containers(one);
  });
  for (const auto& one : interfaces) found.addresses.push_back(one.range);
  found.head = private_address_among(interfaces, hosts);
  if (const auto sky = find_skypilot()) found.skypilot = sky->version;
  return found;
}

std::string config_for(const Surroundings& found) {
  const std::string head = found.head.empty() ? "172.30.10.1" : found.head;
  std::string nodes;
  for (const auto& node : found.nodes) nodes += fmt::format("  - \"{}\"\n", node);
  if (nodes.empty()) nodes = fmt::format("  # - {}.[11-14]\n", head.substr(0, head.rfind('.')));
  return fmt::format(
      fmt::runtime(kTemplate), fmt::arg("os", this_os()), fmt::arg("arch", this_arch()),
      fmt::arg("skypilot", found.skypilot.empty()
                               ? "# skypilot: latest       # with a pod image"
                               : fmt::format("skypilot: \"{}\"    # the one that is installed here",
                                             found.skypilot)),
      fmt::arg("addresses", found.addresses.empty() ? "none" : join(found.addresses, ", ")),
      fmt::arg("head_line", (found.head.empty() ? "# head: " : "head: ") + head),
      fmt::arg("head", head), fmt::arg("nodes", nodes));
}

}  // namespace

int init_command(const CommonOptions& common, const std::string& nodes) {
  if (fs::exists(fs::symlink_status(common.config_file))) {
    throw Error{Code::Usage, fmt::format("'{}' exists already", common.config_file),
                "edit it, or name a new file with -f"};
  }
  const Surroundings found = look_around(nodes);
  const std::string text = config_for(found);
  Config::parse(text, common.config_file);
  write_atomically(common.config_file, text);
  if (common.json) {
    print_json({{"file", common.config_file},
                {"head", found.head},
                {"nodes", found.nodes},
                {"skypilot", found.skypilot}});
    return 0;
  }
  print_line(fmt::format("Wrote {}, for blades that run {} on {}.", common.config_file, this_os(),
                         this_arch()));
  print_wrapped("head: " + (found.head.empty() ? "no private address found" : found.head));
  print_wrapped("nodes: " + (found.nodes.empty() ? "none found; list the blades in the file"
                                                 : join(found.nodes, ", ")));
  if (!found.skypilot.empty()) print_wrapped("SkyPilot: " + found.skypilot);
  print_next(common, "up", ", once the file says what you want");
  return 0;
}

}  // namespace airgap
