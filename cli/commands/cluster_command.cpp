#include <fmt/format.h>

#include "cli/commands/fleet.hpp"
#include "cli/commands/kubeconfig.hpp"
#include "cli/terminal/cluster_output.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"
#include "node-setup/cluster/cluster.hpp"

namespace airgap {
namespace {

fs::path kube_folder() { return home_directory() / ".kube"; }

struct Tally {
  Strings changed, failed;
  Json errors = Json::object(), warnings = Json::object();
};

Tally print_errors(const Reports& reports) {
  Tally tally;
  print_errors_of(reports);
  for (const auto& report : reports) {
    put_field(tally.errors, report.host.c_str(), report.error);
    if (!report.notes.empty()) tally.warnings[report.host] = report.notes;
    if (report.error) tally.failed.push_back(report.host);
    if (report.changes_made) tally.changed.push_back(report.host);
  }
  return tally;
}

}  // namespace

CommandResult cluster_up_command(const CommonOptions& common, const FleetOptions& fleet,
                                 const std::string& bundle_file) {
  const Config config = Config::load(common.config_file);
  const auto bundle = config.cluster ? bundle_for(config, bundle_file) : std::nullopt;
  if (!config.cluster || !bundle || config.wishes.head.empty()) {
    throw Error{Code::Config,
                common.config_file + ": a cluster needs 'head' and 'kubernetes.version'",
                "add them, then run 'sky-airgap bundle' and 'sky-airgap node setup'"};
  }
  // Only the manifests are read from the bundle; 'node setup' gave the nodes everything else.
  if (const auto& kubernetes = bundle->manifest().kubernetes) {
    bundle->require_held({kubernetes->manifests.begin(), kubernetes->manifests.end()},
                         "cluster up");
  }
  const Assignment assignment{config.wishes, &*bundle};
  const ClusterSpec& spec = *config.cluster;
  const ClusterOutcome outcome =
      with_fleet(config, fleet, [&](const Fleet& nodes, Console& console) {
        return bring_cluster_up(nodes, assignment, spec, console);
      });
  const bool is_default = install_kubeconfig(kube_folder(), outcome.kubeconfig);
  const std::string kubeconfig = kube_folder() / kKubeconfigName;
  const Tally tally = print_errors(outcome.reports);

  if (common.json) {
    Json json = cluster_json(outcome.nodes);
    json.update({{"ok", tally.failed.empty()},
                 {"joined", tally.changed},
                 {"errors", tally.errors},
                 {"warnings", tally.warnings},
                 {"kubeconfig", kubeconfig}});
    return {tally.failed.empty(), json};
  }
  for (const auto& report : outcome.reports) {
    for (const auto& note : report.notes)
      print_wrapped(fmt::format("warning: {}: {}", report.host, note));
  }
  print_cluster(outcome.nodes);
  print_line(tally.changed.empty() ? "No node had to join."
                                   : "Joined: " + join(tally.changed, ", "));
  print_line(is_default
                 ? "kubectl finds the cluster through ~/.kube/config."
                 : "Your ~/.kube/config is left as it is. For this cluster:\n  export KUBECONFIG=" +
                       kubeconfig);
  if (tally.failed.empty()) print_next(common, config.sky.version ? "sky setup" : "doctor");
  if (!tally.failed.empty()) print_line("Failed: " + join(tally.failed, ", "));
  return {tally.failed.empty()};
}

int cluster_status_command(const CommonOptions& common, const FleetOptions& fleet) {
  const auto nodes = with_fleet(Config::load(common.config_file), fleet, read_cluster);
  const bool ok = std::ranges::all_of(nodes, &KubernetesNode::ready);
  if (common.json) {
    Json json = cluster_json(nodes);
    json["ok"] = ok;
    print_json(json);
  } else {
    print_cluster(nodes);
  }
  return ok ? 0 : 1;
}

int cluster_reset_command(const CommonOptions& common, const FleetOptions& fleet) {
  const Reports reports = with_fleet(
      Config::load(common.config_file), fleet, [&](const Fleet& nodes, Console& console) {
        const auto confirm = [&](const Strings& members) {
          return fleet.yes || console.confirm("This ends every pod on " + join(members, ", ") +
                                              ", and deletes\nthe cluster's data there. Go on?");
        };
        return reset_cluster(nodes, confirm, console);
      });
  const Tally tally = print_errors(reports);
  if (fleet.limit.empty() && !tally.changed.empty()) remove_kubeconfig(kube_folder());
  if (common.json) {
    print_json({{"ok", tally.failed.empty()}, {"reset", tally.changed}, {"errors", tally.errors}});
    return tally.failed.empty() ? 0 : 1;
  }
  for (const auto& report : reports) {
    for (const auto& note : report.notes) print_line(fmt::format("{}: {}", report.host, note));
  }
  print_line(tally.changed.empty()
                 ? "No node was reset."
                 : "Reset: " + join(tally.changed, ", ") + ". What 'node setup' did stays.");
  if (!tally.failed.empty()) print_line("Failed: " + join(tally.failed, ", "));
  return tally.failed.empty() ? 0 : 1;
}

}  // namespace airgap
