#include "cli/commands/fleet.hpp"

#include <fmt/format.h>

#include "cli/commands/installation.hpp"
#include "cli/terminal/output.hpp"
#include "node-setup/link/local_connector.hpp"
#include "node-setup/ssh/connector.hpp"

namespace airgap {
namespace {

KnownHosts::Confirm confirmation(const FleetOptions& options, Console& console) {
  return [accept_new = options.accept_new, &console](const Endpoint& host, const HostKey& key) {
    const std::string news =
        fmt::format("{} is a new host, with the key\n  {} {}", Node{host.host, host.port}.label(),
                    key.type(), key.fingerprint());
    if (!accept_new) return console.confirm(news + "\nTrust it?");
    console.say(news);
    return true;
  };
}

}  // namespace

Fleet fleet_of(const Config& config, const FleetOptions& options, Console& console) {
  if (options.root.empty() && config.nodes.empty()) {
    throw Error{Code::Config, fmt::format("{}: there are no nodes", config.file.string()),
                "list the blades under 'nodes:', or act on a mounted system with --root"};
  }
  Fleet fleet{.nodes = config.nodes,
              .selected = options.limit.empty() ? std::vector<bool>(config.nodes.size(), true)
                                                : select_nodes(config.nodes, options.limit),
              .trust = config.trust,
              .relay_port = config.relay_port};
  const auto agents = own_agents();
  for (const auto& [arch, file] : agents) {
    if (fs::exists(file)) continue;
    throw Error{Code::ToolMissing, fmt::format("the agent '{}' is missing", file.string()),
                "keep sky-airgap-agent in the same folder as sky-airgap"};
  }
  if (!options.root.empty()) {
    fleet.root = options.root;
    fleet.connector = make_local_connector(options.root, agents.at(this_arch()));
    return fleet;
  }
  SshOptions ssh = config.ssh;
  ssh.accept_new = options.accept_new;
  fleet.connector = make_ssh_connector(
      ssh,
      {confirmation(options, console), Console::can_ask(),
       [&console](const std::string& question) { return console.ask_unseen(question); }},
      agents);
  return fleet;
}

std::optional<BundleFile> bundle_for(const Config& config, const std::string& named) {
  if (named.empty() && !config.wants_bundle()) return {};
  BundleFile bundle{named.empty() ? config.beside(kDefaultBundleName) : fs::path{named}};
  bundle.require_trusted(config.trust);
  bundle.require_complete();
  return bundle;
}

void print_next_when_ready(const CommonOptions& common, const Config& config) {
  if (!config.sky.version) {
    print_next(common, "node status", ", whenever you want to check for drift");
  } else if (common.names_next_step) {
    print_line("Next: sky launch TASK.yaml, or sky serve up SERVICE.yaml");
  }
}

}  // namespace airgap
