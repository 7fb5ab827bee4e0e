#include "cli/terminal/cluster_output.hpp"

#include <fmt/format.h>

#include <numeric>

#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

using Counts = std::multiset<std::uint64_t>;

std::string type_of(const KubernetesNode& node) {
  return node.accelerator.empty() && node.accelerator_count > 0 ? "unlabelled" : node.accelerator;
}

std::map<std::string, Counts> counts_by_type(const std::vector<KubernetesNode>& nodes) {
  std::map<std::string, Counts> counts;
  for (const auto& node : nodes) {
    if (!type_of(node).empty()) counts[type_of(node)].insert(node.accelerator_count);
  }
  return counts;
}

std::uint64_t total_of(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

}  // namespace

Strings accelerator_summary(const std::vector<KubernetesNode>& nodes) {
  Strings lines;
  for (const auto& [type, counts] : counts_by_type(nodes)) {
    const std::uint64_t least = *counts.begin();
    const std::uint64_t most = *counts.rbegin();
    lines.push_back(fmt::format("{}: {}{} per node, {} in total, on {}", type,
                                least == most ? "" : fmt::format("{} to ", least), most,
                                total_of(counts), count_of(counts.size(), "node")));
  }
  return lines;
}

void print_cluster(const std::vector<KubernetesNode>& nodes) {
  std::vector<Strings> rows{{"NAME", "ADDRESS", "STATUS", "ROLE", "VERSION", "ACCELERATORS"}};
  for (const auto& node : nodes) {
    const char* head_role = node.has_control_plane_taint ? "head" : "head, worker";
    rows.push_back({node.name, node.address, node.ready ? "Ready" : "NOT READY",
                    node.control_plane ? head_role : "worker", node.version,
                    type_of(node).empty()
                        ? "-"
                        : fmt::format("{} x {}", node.accelerator_count, type_of(node))});
  }
  print_table(rows);
  for (const auto& line : accelerator_summary(nodes)) print_line(line);
}

Json cluster_json(const std::vector<KubernetesNode>& nodes) {
  Json json{{"nodes", Json::array()}, {"accelerators", Json::array()}};
  for (const auto& node : nodes) {
    json["nodes"].push_back({{"name", node.name},
                             {"address", node.address},
                             {"ready", node.ready},
                             {"version", node.version},
                             {"control_plane", node.control_plane},
                             {"runs_pods", !node.has_control_plane_taint},
                             {"accelerator", node.accelerator},
                             {"accelerator_count", node.accelerator_count}});
  }
  for (const auto& [type, counts] : counts_by_type(nodes)) {
    json["accelerators"].push_back({{"type", type},
                                    {"per_node", *counts.rbegin()},
                                    {"total", total_of(counts)},
                                    {"nodes", counts.size()}});
  }
  return json;
}

}  // namespace airgap
