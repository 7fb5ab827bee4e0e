#include "node-setup/cluster/admin.hpp"

#include "core/address.hpp"
#include "core/log.hpp"

namespace airgap {

const KubernetesNode* node_of(const NodeSession& session,
                              const std::vector<KubernetesNode>& nodes) {
  for (const auto& range : session.greeting().addresses) {
    const auto found = std::ranges::find(nodes, without_prefix(range), &KubernetesNode::address);
    if (found != nodes.end()) return &*found;
  }
  return nullptr;
}

NodeSession* ClusterAdmin::control_plane_of(FleetSession& sessions) {
  NodeSession* found = nullptr;
  for (NodeSession& session : sessions.all()) {
    if (!session.report.error && !session.greeting().cluster.kubectl.empty()) found = &session;
  }
  return found;
}

ClusterAdmin::ClusterAdmin(FleetSession& sessions, NodeSession* control_plane)
    : Kubectl({}, control_plane != nullptr ? control_plane->greeting().cluster.kubectl
                                           : Strings{"kubectl"}),
      control_plane_(control_plane) {
  if (control_plane_ != nullptr) return;
  std::string silent;
  for (const NodeSession& session : sessions.all()) {
    if (session.report.error)
      silent += "\n  " + session.report.host + ": " + session.report.error->cause;
  }
  const auto refuse = [&](const std::string& why) {
    throw Error{Code::ClusterFailed,
                "no node that answers is a cluster's control plane, and " + why + silent,
                "run 'sky-airgap cluster up', or list your cluster's control plane under nodes"};
  };
  if (std::ranges::all_of(sessions.all(),
                          [](const auto& one) { return one.report.error.has_value(); })) {
    throw Error{Code::Unreachable, "no node answers:" + silent,
                "check those machines, then run the same command again"};
  }
  if (!find_on_path("kubectl")) refuse("this machine has no kubectl");
  const auto theirs = nodes();
  const auto is_in_it = [&](const NodeSession& session) {
    return node_of(session, theirs) != nullptr;
  };
  if (std::ranges::none_of(sessions.all(), is_in_it))
    refuse("none is in the cluster that this machine's kubectl reaches");
}

ClusterAdmin::~ClusterAdmin() {
  if (at_end_.empty()) return;
  try {
    if (control_plane_ == nullptr) {
      Child{{command(at_end_)}}.wait();  // Unlike run, it goes on after Ctrl-C.
    } else if (attempt(at_end_).ok()) {
      control_plane_->ask(RunAtEnd{});
    }
  } catch (const std::exception& failure) {
    log_debug(failure.what());  // The agent does it, as its session ends.
  }
}

Outcome ClusterAdmin::attempt(const Strings& arguments, const ScratchFiles& files) {
  if (control_plane_ != nullptr) return control_plane_->ask(RunProgram{command(arguments), files});
  return Kubectl::attempt(arguments, files);
}

void ClusterAdmin::run_at_end(const Strings& arguments) {
  at_end_ = arguments;
  if (control_plane_ != nullptr) control_plane_->ask(RunAtEnd{command(arguments)});
}

}  // namespace airgap
