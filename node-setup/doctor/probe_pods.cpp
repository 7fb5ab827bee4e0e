#include "node-setup/doctor/probe_pods.hpp"

#include <thread>

#include "core/json.hpp"
#include "core/proxy_settings.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

Json pod_object(const std::string& space, const std::string& name, const std::string& token,
                const ProbePod& pod) {
  const Json security{{"runAsUser", 65534},
                      {"runAsNonRoot", true},
                      {"allowPrivilegeEscalation", false},
                      {"readOnlyRootFilesystem", true},
                      {"capabilities", {{"drop", {"ALL"}}}}};
  const Json mount{{"name", "agent"}, {"mountPath", "/sky-airgap-agent"}, {"readOnly", true}};
  const Json container{{"name", "probe"},
                       {"image", pod.image},
                       {"imagePullPolicy", "IfNotPresent"},
                       {"command", {"/sky-airgap-agent", "probe", token}},
                       {"securityContext", security},
                       {"volumeMounts", Json::array({mount})}};
  const Json volume{{"name", "agent"}, {"hostPath", {{"path", pod.agent}, {"type", "File"}}}};
  const Json anything{{"operator", "Exists"}};
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"metadata", {{"name", name}, {"namespace", space}, {"labels", {{"probe", name}}}}},
          {"spec",
           {{"nodeName", pod.node},
            {"restartPolicy", "Never"},
            {"activeDeadlineSeconds", 300},
            {"terminationGracePeriodSeconds", 1},
            {"automountServiceAccountToken", false},
            {"tolerations", Json::array({anything})},
            {"containers", Json::array({container})},
            {"volumes", Json::array({volume})}}}};
}

Json object(const char* kind, const std::string& space, const std::string& name) {
  return {
      {"apiVersion", "v1"}, {"kind", kind}, {"metadata", {{"name", name}, {"namespace", space}}}};
}

std::string text_at(const Json& item, const char* pointer) {
  return item.value(Json::json_pointer{pointer}, "");
}

ProbePod& pod_named(const std::vector<ProbePod*>& pods, const std::string& name) {
  return *pods.at(parse_number(name.substr(name.find('-') + 1)).value_or(pods.size()));
}

}  // namespace

void start_probe_pods(ClusterAdmin& kubectl, const std::string& token,
                      const std::vector<ProbePod*>& pods) {
  const std::string space = "sky-airgap-doctor-" + token.substr(0, 6);
  // That level is the only one that allows a mount from the host; the pods themselves have no
  // privilege.
  Json items{object("Namespace", "", space), object("ServiceAccount", space, "probe")};
  items[0]["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "privileged";
  for (std::size_t i = 0; i < pods.size(); ++i) {
    const std::string name = "probe-" + std::to_string(i);
    items.push_back(pod_object(space, name, token, *pods[i]));
    items.back()["spec"]["serviceAccountName"] = "probe";  // "default" comes only a moment later.
    items.push_back(object("Service", space, name));
    items.back()["spec"] = {{"selector", {{"probe", name}}},
                            {"ports", Json::array({Json::object({{"port", kProbePort}})})}};
  }
  const std::string in_space = "--namespace=" + space;
  // Forced, as a pod on a node that has just died would never go.
  kubectl.run_at_end({"delete", "pods,namespaces", in_space,
                      "--selector=sky-airgap-doctor=" + token.substr(0, 6), "--force",
                      "--grace-period=0", "--wait=false"});
  for (Json& item : items) item["metadata"]["labels"]["sky-airgap-doctor"] = token.substr(0, 6);
  // Validation downloads the API's whole schema, which a busy control plane is too slow to send.
  kubectl.run({"create", "--validate=false", "--filename=probes.json"},
              {{"probes.json", dump({{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}})}});

  const auto is_up = [](const ProbePod* pod) { return !pod->address.empty(); };
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (!std::ranges::all_of(pods, is_up) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(500ms);
    const Json list = kubectl.get({"pods,services", in_space});
    for (const Json& item : list.at("items")) {
      ProbePod& pod = pod_named(pods, text_at(item, "/metadata/name"));
      if (item.at("kind") == "Service") pod.service_address = text_at(item, "/spec/clusterIP");
      if (text_at(item, "/status/phase") == "Running") pod.address = text_at(item, "/status/podIP");
    }
  }
  if (std::ranges::all_of(pods, is_up)) return;
  const Json events =
      kubectl.get({"events", in_space, "--field-selector=type=Warning,involvedObject.kind=Pod"});
  for (const Json& event : events.at("items")) {
    pod_named(pods, text_at(event, "/involvedObject/name")).why_not_running =
        text_at(event, "/message");
  }
}

std::map<std::string, Strings> pods_with_swallowing_proxy(const Json& pod_list,
                                                          const Strings& ranges) {
  std::map<std::string, Strings> pods;
  for (const Json& pod : pod_list.at("items")) {
    for (const Json& container : pod.at("spec").at("containers")) {
      std::map<std::string, std::string> variables;
      for (const Json& variable : container.value("env", Json::array())) {
        // What comes from elsewhere cannot be judged: "*" takes it for sufficient.
        variables[variable.at("name")] =
            variable.contains("valueFrom") ? "*" : variable.value("value", "");
      }
      const ProxySettings settings = proxy_settings_in(variables);
      if (std::ranges::any_of(ranges,
                              [&](const auto& range) { return settings.swallows(range); })) {
        add_once(pods[text_at(pod, "/spec/nodeName")],
                 text_at(pod, "/metadata/namespace") + "/" + text_at(pod, "/metadata/name"));
      }
    }
  }
  return pods;
}

}  // namespace airgap
