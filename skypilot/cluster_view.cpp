#include "skypilot/cluster_view.hpp"

#include <cmath>
#include <cstdlib>

#include "core/json.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

constexpr double kBytesPerGib = 1024.0 * 1024 * 1024;

template <typename T>
T viewed_field(const Json& object, const char* pointer) try {
  return object.at(Json::json_pointer{pointer}).get<T>();
} catch (const Json::exception&) {
  return {};
}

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

ViewedNode viewed_node(const Json& item) {
  const auto allocatable = [&](const char* pointer) {
    return kubernetes_quantity(viewed_field<std::string>(item, pointer));
  };
  ViewedNode node{.name = viewed_field<std::string>(item, "/metadata/name"),
                  .pod_ranges = viewed_field<Strings>(item, "/spec/podCIDRs"),
                  .cpus = allocatable("/status/allocatable/cpu"),
                  .memory_gib = allocatable("/status/allocatable/memory") / kBytesPerGib,
                  .takes_pods = !viewed_field<bool>(item, "/spec/unschedulable")};
  for (const Json& address : viewed_field<Json>(item, "/status/addresses")) {
    if (viewed_field<std::string>(address, "/type") == "InternalIP")
      node.addresses.push_back(viewed_field<std::string>(address, "/address"));
  }
  for (const Json& taint : viewed_field<Json>(item, "/spec/taints")) {
    if (viewed_field<std::string>(taint, "/effect").starts_with("No")) node.takes_pods = false;
  }
  return node;
}

}  // namespace

std::optional<Json> view_objects(const Strings& arguments) try {
  if (!find_on_path("kubectl")) return {};
  Command command{.argv = {"kubectl", "get"}, .timeout = std::chrono::seconds{5}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  command.argv.insert(command.argv.end(), {"-o", "json"});
  const Outcome outcome = run(command);
  Json answer = Json::parse(outcome.out, nullptr, false);
  if (!outcome.ok() || !answer.is_object()) return {};
  return std::make_optional(std::move(answer));
} catch (const Error& error) {
  if (error.code == Code::Interrupted) throw;
  return {};
}

std::optional<std::vector<ViewedNode>> view_nodes() {
  const auto answer = view_objects({"nodes"});
  if (!answer) return {};
  std::vector<ViewedNode> nodes;
  for (const Json& item : viewed_field<Json>(*answer, "/items")) nodes.push_back(viewed_node(item));
  return nodes;
}

std::optional<std::vector<ViewedPod>> view_pods(const std::string& label_selector) {
  using Labels = std::map<std::string, std::string>;
  auto answer = view_objects({"pods", "--all-namespaces", "-l", label_selector});
  if (!answer) answer = view_objects({"pods", "-l", label_selector});
  if (!answer) return {};
  std::vector<ViewedPod> pods;
  for (const Json& item : viewed_field<Json>(*answer, "/items")) {
    pods.push_back({.name = viewed_field<std::string>(item, "/metadata/name"),
                    .name_space = viewed_field<std::string>(item, "/metadata/namespace"),

                    .phase = viewed_field<std::string>(item, "/status/phase"),
                    .labels = viewed_field<Labels>(item, "/metadata/labels"),
                    .annotations = viewed_field<Labels>(item, "/metadata/annotations")});
  }
  return pods;
}

Strings view_service_ranges() {
  Strings ranges;
  const auto answer = view_objects({"servicecidrs"});
  if (!answer) return ranges;
  for (const Json& item : viewed_field<Json>(*answer, "/items")) {
    for (const auto& range : viewed_field<Strings>(item, "/spec/cidrs")) add_once(ranges, range);
  }
  return ranges;
}

Strings view_calico_pools() {
  Strings ranges;
  const Json answer = view_objects({"ippools.crd.projectcalico.org"}).value_or(Json{});
  for (const Json& item : viewed_field<Json>(answer, "/items")) {
    if (const auto range = viewed_field<std::string>(item, "/spec/cidr"); !range.empty())
      ranges.push_back(range);
  }
  return ranges;
}

Strings view_pod_addresses() {
  Strings addresses;
  const Json answer =
      view_objects({"pods", "--all-namespaces", "--field-selector=status.phase=Running"})
          .value_or(Json{});
  for (const Json& item : viewed_field<Json>(answer, "/items")) {
    if (!viewed_field<bool>(item, "/spec/hostNetwork"))
      addresses.push_back(viewed_field<std::string>(item, "/status/podIP"));
  }
  return addresses;
}

Strings sky_controllers_among(const std::vector<ViewedPod>& pods) {
  Strings names;
  for (const auto& pod : pods) {
    const auto label = pod.labels.find(kSkyClusterLabel);
    if (label == pod.labels.end()) continue;
    const std::string& on_cloud = label->second;
    for (const std::string_view prefix : {"sky-serve-controller-", "sky-jobs-controller-"}) {
      if (!on_cloud.starts_with(prefix)) continue;
      // Newer releases record the name. The label is the name, a dash and the user's hash.
      const auto recorded = pod.annotations.find("skypilot-cluster-name");
      add_once(names, recorded != pod.annotations.end()
                          ? recorded->second
                          : on_cloud.substr(0, on_cloud.find('-', prefix.size())));
    }
  }
  return names;
}

}  // namespace airgap
