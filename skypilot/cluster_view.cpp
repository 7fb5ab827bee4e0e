#include "skypilot/cluster_view.hpp"

#include "core/json.hpp"

namespace airgap {

std::optional<Json> view_objects(Strings arguments) {
  arguments.insert(arguments.end(), {"-o", "json"});
  Json answer = Json::parse(Kubectl{std::chrono::seconds{5}}.try_get(arguments), nullptr, false);
  if (!answer.is_object()) return {};
  return std::make_optional(std::move(answer));
}

std::optional<std::vector<KubernetesNode>> view_nodes() {
  const auto answer = view_objects({"nodes"});
  if (!answer || !answer->contains("items")) return {};
  return nodes_in(*answer);
}

std::optional<std::vector<ViewedPod>> view_pods(const std::string& label_selector) {
  using Labels = std::map<std::string, std::string>;
  auto answer = view_objects({"pods", "--all-namespaces", "-l", label_selector});
  if (!answer) answer = view_objects({"pods", "-l", label_selector});
  if (!answer) return {};
  std::vector<ViewedPod> pods;
  for (const Json& item : field_at<Json>(*answer, "/items")) {
    pods.push_back({.name = field_at(item, "/metadata/name"),
                    .name_space = field_at(item, "/metadata/namespace"),
                    .phase = field_at(item, "/status/phase"),
                    .labels = field_at<Labels>(item, "/metadata/labels"),
                    .annotations = field_at<Labels>(item, "/metadata/annotations")});
  }
  return pods;
}

Strings view_service_ranges() {
  Strings ranges;
  const auto answer = view_objects({"servicecidrs"});
  if (!answer) return ranges;
  for (const Json& item : field_at<Json>(*answer, "/items")) {
    for (const auto& range : field_at<Strings>(item, "/spec/cidrs")) add_once(ranges, range);
  }
  return ranges;
}

Strings view_calico_pools() {
  Strings ranges;
  const Json answer = view_objects({"ippools.crd.projectcalico.org"}).value_or(Json{});
  for (const Json& item : field_at<Json>(answer, "/items")) {
    if (const auto range = field_at(item, "/spec/cidr"); !range.empty()) ranges.push_back(range);
  }
  return ranges;
}

Strings view_pod_addresses() {
  Strings addresses;
  const Json answer =
      view_objects({"pods", "--all-namespaces", "--field-selector=status.phase=Running"})
          .value_or(Json{});
  for (const Json& item : field_at<Json>(answer, "/items")) {
    if (!field_at<bool>(item, "/spec/hostNetwork"))
      addresses.push_back(field_at(item, "/status/podIP"));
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
