#include "core/json.hpp"
#include "node-setup/cluster/cluster.hpp"

namespace airgap {

void require_our_cluster(Crew& crew) {
  Strings foreign;
  for (const Visit& visit : crew.visits()) {
    const Membership& cluster = visit.greeting().cluster;
    if (cluster.member && !cluster.built_by_us) foreign.push_back(visit.report.host);
  }
  if (foreign.empty()) return;
  throw Error{Code::ForeignCluster,
              "these are in a cluster that sky-airgap did not build: " + join(foreign, ", "),
              "manage it with the tool that built it; 'node setup', 'cluster status' and 'doctor' "
              "work on it"};
}

std::vector<ClusterNodeInfo> read_cluster(const Fleet& fleet, Progress& progress) {
  Crew crew{fleet, progress};
  return Kubectl{crew}.nodes();
}

Reports reset_cluster(const Fleet& fleet, const std::function<bool(const Strings&)>& confirm,
                      Progress& progress) {
  Crew crew{fleet, progress};
  require_our_cluster(crew);
  Strings members;
  for (const Visit& visit : crew.visits()) {
    if (visit.greeting().cluster.built_by_us) members.push_back(visit.report.host);
  }
  if (!members.empty() && !confirm(members)) {
    throw Error{Code::Usage, "the reset was not confirmed, and nothing has changed",
                "answer y on a terminal, or add --yes"};
  }
  crew.each([](Visit& visit) {
    if (!visit.greeting().cluster.built_by_us) return;
    visit.step("resetting");
    visit.ask({{"request", "cluster-reset"}}).get_to(visit.report.notes);
    visit.report.changes_made = true;
  });
  return crew.finish();
}

}  // namespace airgap
