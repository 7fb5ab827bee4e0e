#include "node-setup/cluster/cluster.hpp"

namespace airgap {

void require_our_cluster(FleetSession& sessions) {
  Strings foreign;
  for (const NodeSession& session : sessions.all()) {
    const Membership& cluster = session.greeting().cluster;
    if (cluster.member && !cluster.built_by_us) foreign.push_back(session.report.host);
  }
  if (foreign.empty()) return;
  throw Error{Code::ForeignCluster,
              "these are in a cluster that sky-airgap did not build: " + join(foreign, ", "),
              "manage it with the tool that built it; 'node setup', 'cluster status' and 'doctor' "
              "work on it"};
}

std::vector<KubernetesNode> read_cluster(const Fleet& fleet, Progress& progress) {
  FleetSession sessions{fleet, progress};
  return ClusterAdmin{sessions}.nodes();
}

Reports reset_cluster(const Fleet& fleet, const std::function<bool(const Strings&)>& confirm,
                      Progress& progress) {
  FleetSession sessions{fleet, progress};
  require_our_cluster(sessions);
  Strings members;
  for (const NodeSession& session : sessions.all()) {
    if (session.greeting().cluster.built_by_us) members.push_back(session.report.host);
  }
  if (!members.empty() && !confirm(members)) {
    throw Error{Code::Usage, "the reset was not confirmed, and nothing has changed",
                "answer y on a terminal, or add --yes"};
  }
  sessions.each([](NodeSession& session) {
    if (!session.greeting().cluster.built_by_us) return;
    session.step("resetting");
    session.report.notes = session.ask(ResetMember{});
    session.report.changes_made = true;
  });
  return sessions.finish();
}

}  // namespace airgap
