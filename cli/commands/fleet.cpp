#include "cli/commands/fleet.hpp"

#include <fmt/format.h>

#include "cli/commands/installation.hpp"
#include "cli/terminal/output.hpp"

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
  Fleet fleet{
      .nodes = config.nodes,
      .selected = options.limit.empty() ? std::vector<bool>(config.nodes.size(), true)
                                        : select_nodes(config.nodes, options.limit),
      .agents = own_agents(),
      .ssh = config.ssh,
      .person = {confirmation(options, console), Console::can_ask(),
                 [&console](const std::string& question) { return console.ask_unseen(question); }},
      .trust = config.trust,
      .relay_port = config.relay_port};
  fleet.ssh.accept_new = options.accept_new;
  if (!options.root.empty()) {
    fleet.root = options.root;
  } else if (config.nodes.empty()) {
    throw Error{Code::Config, fmt::format("{}: there are no nodes", config.file.string()),
                "list the blades under 'nodes:', or act on a mounted system with --root"};
  }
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
