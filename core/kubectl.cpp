#include "core/kubectl.hpp"

#include <cmath>
#include <cstdlib>

#include "core/files.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

// "1500m", "24Gi" or "2e9"; 0 for anything else.
double kubernetes_quantity(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view unit{end};
  if (unit.empty()) return number;
  if (unit == "m") return number / 1000;
  const std::size_t power = std::string_view{"KMGTPE"}.find(upper(unit.substr(0, 1)));
  if (power == std::string_view::npos) return 0;
  return number * std::pow(unit.ends_with('i') ? 1024.0 : 1000.0, static_cast<double>(power + 1));
}

KubernetesNode node_from(const Json& item) {
  using Texts = std::map<std::string, std::string>;
  constexpr const char* kControlPlane = "node-role.kubernetes.io/control-plane";
  constexpr double kBytesPerGib = 1024.0 * 1024 * 1024;
  auto labels = field_at<Texts>(item, "/metadata/labels");
  auto allocatable = field_at<Texts>(item, "/status/allocatable");
  KubernetesNode node{.name = field_at(item, "/metadata/name"),
                      .version = field_at(item, "/status/nodeInfo/kubeletVersion"),
                      .pod_ranges = field_at<Strings>(item, "/spec/podCIDRs"),
                      .cpus = kubernetes_quantity(allocatable["cpu"]),
                      .memory_gib = kubernetes_quantity(allocatable["memory"]) / kBytesPerGib,
                      .takes_pods = !field_at<bool>(item, "/spec/unschedulable"),
                      .control_plane = labels.contains(kControlPlane),
                      .accelerator = labels[kAcceleratorLabel],
                      .pod_subnet = field_at(item, "/spec/podCIDR")};
  for (const Json& address : field_at<Json>(item, "/status/addresses")) {
    if (field_at(address, "/type") == "InternalIP")
      node.addresses.push_back(field_at(address, "/address"));
  }
  if (!node.addresses.empty()) node.address = node.addresses[0];
  for (const Json& condition : field_at<Json>(item, "/status/conditions")) {
    if (field_at(condition, "/type") == "Ready")
      node.ready = field_at(condition, "/status") == "True";
  }
  for (const Json& taint : field_at<Json>(item, "/spec/taints")) {
    if (field_at(taint, "/effect").starts_with("No")) node.takes_pods = false;
    if (field_at(taint, "/key") == kControlPlane) node.has_control_plane_taint = true;
  }
  for (const char* resource : {"nvidia.com/gpu", "amd.com/gpu"})
    node.accelerator_count += parse_number(allocatable[resource]).value_or(0);
  return node;
}

}  // namespace

std::vector<KubernetesNode> nodes_in(const Json& node_list) {
  std::vector<KubernetesNode> nodes;
  for (const Json& item : node_list.at("items")) nodes.push_back(node_from(item));
  return nodes;
}

Strings Kubectl::command(const Strings& arguments) const {
  Strings argv = program_;
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

Outcome Kubectl::attempt(const Strings& arguments, const ScratchFiles& files) {
  if (files.empty()) return airgap::run({.argv = command(arguments), .timeout = timeout_});
  const TempDir scratch;
  for (const auto& [name, text] : files) write_file(scratch / name, text);
  return airgap::run(
      {.argv = command(arguments), .directory = scratch.path(), .timeout = timeout_});
}

Outcome Kubectl::run_in_pod(const std::string& name_space, const std::string& pod,
                            const std::string& script, std::string input) const {
  return airgap::run({.argv = command({"exec", "--stdin", "--namespace", name_space, pod, "--",
                                       "sh", "-c", script}),
                      .input = std::move(input),
                      .timeout = timeout_});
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

std::vector<KubernetesNode> Kubectl::nodes() { return nodes_in(get({"nodes"})); }

std::string Kubectl::try_get(Strings arguments) try {
  arguments.insert(arguments.begin(), "get");
  return run(arguments);
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return {};
}

}  // namespace airgap
