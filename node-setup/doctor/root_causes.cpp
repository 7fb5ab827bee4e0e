#include <algorithm>

#include "node-setup/doctor/doctor.hpp"

namespace airgap {
namespace {

bool is_between_pods(const Finding& finding) {
  return finding.check == Check::Pods && !finding.peer.empty();
}

// Whether the node fails with every peer that it tried, while some other pair of nodes works.
bool is_cut_off(const NodeDiagnosis& node, const std::vector<NodeDiagnosis>& nodes) {
  const auto passes_with_third = [&](const NodeDiagnosis& other) {
    return std::ranges::any_of(other.findings, [&](const Finding& finding) {
      return is_between_pods(finding) && !finding.failed() && finding.peer != node.host;
    });
  };
  const auto tried = std::ranges::count_if(node.findings, is_between_pods);
  const auto lost = std::ranges::count_if(
      node.findings, [](const auto& f) { return is_between_pods(f) && f.failed(); });
  return tried > 1 && lost == tried && std::ranges::any_of(nodes, passes_with_third);
}

void drop_inherited(Findings& findings) {
  const Findings all = findings;
  const auto any_failed = [&](auto matches) {
    return std::ranges::any_of(
        all, [&](const Finding& finding) { return finding.failed() && matches(finding); });
  };
  const bool no_traffic =
      any_failed([](const Finding& other) { return other.fault == "no-pod-traffic"; });
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.layer != Layer::Pod || !finding.failed() || finding.fault == "pod-proxy-swallows")
      return false;
    if (no_traffic && finding.check != Check::Pods && finding.check != Check::Limits) return true;
    return any_failed([&](const Finding& other) {
      const bool feeds_pods = other.layer == Layer::Runtime ||
                              (other.layer == Layer::Service && other.check != Check::Limits);
      return other.check == finding.check && feeds_pods;
    });
  });
}

// One line for each fault, naming all the peers that it concerns.
void merge_peers(Findings& findings) {
  Findings merged;
  for (const Finding& finding : findings) {
    const auto same = std::ranges::find_if(merged, [&](const Finding& other) {
      return finding.failed() && !finding.peer.empty() && other.fault == finding.fault;
    });
    if (same == merged.end()) {
      merged.push_back(finding);
    } else {
      same->peer += ", " + finding.peer;
    }
  }
  for (Finding& finding : merged) finding.cause += finding.failed() ? finding.peer : "";
  findings = std::move(merged);
}

}  // namespace

void keep_root_causes(std::vector<NodeDiagnosis>& nodes) {
  Strings cut_off;
  for (const auto& node : nodes) {
    if (is_cut_off(node, nodes)) cut_off.push_back(node.host);
  }
  for (NodeDiagnosis& node : nodes) {
    drop_inherited(node.findings);
    if (!has(cut_off, node.host)) {
      std::erase_if(node.findings,
                    [&](const Finding& finding) { return has(cut_off, finding.peer); });
    }
    merge_peers(node.findings);
  }
}

}  // namespace airgap
