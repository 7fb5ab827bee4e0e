#include "node-setup/cluster/kubectl.hpp"

#include "core/address.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "node-setup/cluster/spec.hpp"

namespace airgap {

std::vector<ClusterNodeInfo> nodes_in(const Json& node_list) {
  const auto at = [](const Json& node, const char* pointer, const Json& absent) {
    return node.value(Json::json_pointer{pointer}, absent);
  };
  std::vector<ClusterNodeInfo> nodes;
  for (const Json& item : node_list.at("items")) {
    const Json labels = at(item, "/metadata/labels", Json::object());
    ClusterNodeInfo node{.name = at(item, "/metadata/name", ""),
                         .version = at(item, "/status/nodeInfo/kubeletVersion", ""),
                         .pod_subnet = at(item, "/spec/podCIDR", ""),
                         .control_plane = labels.contains("node-role.kubernetes.io/control-plane"),
                         .accelerator = labels.value(kAcceleratorLabel, "")};
    for (const Json& address : at(item, "/status/addresses", Json::array())) {
      if (address.at("type") == "InternalIP" && node.address.empty())
        node.address = address.at("address");
    }
    for (const Json& condition : at(item, "/status/conditions", Json::array())) {
      if (condition.at("type") == "Ready") node.ready = condition.at("status") == "True";
    }
    for (const Json& taint : at(item, "/spec/taints", Json::array())) {
      if (taint.at("key") == "node-role.kubernetes.io/control-plane") node.runs_pods = false;
    }
    const Json allocatable = at(item, "/status/allocatable", Json::object());
    for (const char* resource : {"nvidia.com/gpu", "amd.com/gpu"}) {
      node.accelerator_count += parse_number(allocatable.value(resource, "0")).value_or(0);
    }
    nodes.push_back(std::move(node));
  }
  return nodes;
}

const ClusterNodeInfo* node_of(const NodeSession& session,
                               const std::vector<ClusterNodeInfo>& nodes) {
  for (const auto& range : session.greeting().addresses) {
    const auto found = std::ranges::find(nodes, without_prefix(range), &ClusterNodeInfo::address);
    if (found != nodes.end()) return &*found;
  }
  return nullptr;
}

Kubectl::Kubectl(FleetSession& sessions) {
  for (NodeSession& session : sessions.all()) {
    if (!session.report.error && !session.greeting().cluster.kubectl.empty())
      control_plane_ = &session;
  }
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

Kubectl::~Kubectl() {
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

Strings Kubectl::command(const Strings& arguments) const {
  Strings argv =
      control_plane_ != nullptr ? control_plane_->greeting().cluster.kubectl : Strings{"kubectl"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

Outcome Kubectl::attempt(const Strings& arguments, const ScratchFiles& files) {
  if (control_plane_ != nullptr) return control_plane_->ask(RunProgram{command(arguments), files});
  const TempDir scratch;
  for (const auto& [name, text] : files) write_file(scratch / name, text);
  return airgap::run({.argv = command(arguments), .directory = scratch.path()});
}

std::string Kubectl::run(const Strings& arguments, const ScratchFiles& files) {
  Outcome outcome = attempt(arguments, files);
  if (!outcome.ok()) {
    throw Error{
        Code::ClusterFailed,
        "'kubectl " + join(arguments, " ") + "' failed:\n" + last_lines(outcome.complaint(), 6),
        "run 'sky-airgap doctor'; if the API server does not answer, see 'journalctl -u kubelet' "
        "on the head"};
  }
  return std::move(outcome.out);
}

Json Kubectl::get(Strings arguments) {
  arguments.insert(arguments.begin(), "get");
  arguments.insert(arguments.end(), {"--output=json", "--request-timeout=15s"});
  return Json::parse(run(arguments));
}

std::vector<ClusterNodeInfo> Kubectl::nodes() { return nodes_in(get({"nodes"})); }

void Kubectl::run_at_end(const Strings& arguments) {
  at_end_ = arguments;
  if (control_plane_ != nullptr) control_plane_->ask(RunAtEnd{command(arguments)});
}

}  // namespace airgap
