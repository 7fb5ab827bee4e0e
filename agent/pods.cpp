#include "agent/pods.hpp"

#include "agent/gather.hpp"
#include "agent/live_machine.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "core/proxy_settings.hpp"
#include "settings/cluster_node.hpp"
#include "settings/container_host.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

// Empty when the program is missing, fails or hangs.
std::string output_of(Strings argv) try {
  const Outcome outcome = run({.argv = std::move(argv), .timeout = 10s});
  return outcome.ok() ? outcome.out : "";
} catch (const Error&) {
  return {};
}

// What follows `lead` on the first line that has it.
std::string value_after(const std::string& text, std::string_view lead) {
  for (const auto& line : lines_of(text)) {
    const std::size_t at = line.find(lead);
    if (at != std::string::npos) return std::string{trim(line.substr(at + lead.size()), " \"'")};
  }
  return {};
}

Strings kubectl_with(const char* kubeconfig) {
  const fs::path ours = fs::path{kKubernetesBinDir} / "kubectl";
  return {fs::exists(ours) ? ours.string() : "kubectl", "--kubeconfig", kubeconfig};
}

// The pods' range and the services', each perhaps of two address families.
Strings ranges_from(const std::string& pods, const std::string& services) {
  return words_of(replace_all(pods + " " + services, ",", " "));
}

Strings k3s_ranges(const Tree& tree) {
  const std::string config = tree.text("/etc/rancher/k3s/config.yaml");
  const Strings arguments =
      words_of(replace_all(tree.text(fs::path{"/etc/systemd/system"} / kK3sUnit), "=", " "));
  const auto option = [&](const std::string& name, const char* usual) -> std::string {
    for (std::size_t i = 0; i + 1 < arguments.size(); ++i) {
      if (trim(arguments[i], "'\"") != "--" + name) continue;
      return std::string{trim(arguments.at(arguments[i + 1] == "\\" ? i + 2 : i + 1), "'\"")};
    }
    const std::string value = yaml_value_in(config, name);
    return value.empty() ? usual : value;
  };
  return ranges_from(option("cluster-cidr", "10.42.0.0/16"),
                     option("service-cidr", "10.43.0.0/16"));
}

Strings kubeadm_ranges(const Tree& tree) {
  const std::string manager = tree.text("/etc/kubernetes/manifests/kube-controller-manager.yaml");
  if (contains(manager, "--service-cluster-ip-range=")) {
    return ranges_from(value_after(manager, "--cluster-cidr="),
                       value_after(manager, "--service-cluster-ip-range="));
  }
  // Every node may read this much of the cluster.
  Strings command = kubectl_with("/etc/kubernetes/kubelet.conf");
  command.insert(command.end(), {"--request-timeout=2s", "--cache-dir=", "get", "--raw",
                                 "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"});
  const std::string config = replace_all(output_of(command), "\\n", "\n");
  return ranges_from(value_after(config, "podSubnet:"), value_after(config, "serviceSubnet:"));
}

std::string runtime_pid() {
  const std::string unit = runtime_unit_of(Tree{});
  if (unit.empty()) return {};
  const std::string pid{
      trim(output_of({"systemctl", "show", "--value", "--property=MainPID", unit}))};
  return pid == "0" ? "" : pid;
}

void count_container(const fs::path& bundle, PodCensus& census) try {
  const Json notes = Json::parse(read_file(bundle / "config.json")).at("annotations");
  const std::string space = notes.at("io.kubernetes.cri.sandbox-namespace");
  if (notes.at("io.kubernetes.cri.container-type") != "sandbox") {
    const std::string image = notes.at("io.kubernetes.cri.image-name");
    if (space == "kube-system" && !image.starts_with("sha256:"))
      add_once(census.system_images, image);
  } else if (const auto limit = limit_of_process(read_file(bundle / "init.pid"))) {
    census.pods.push_back(
        {space + "/" + notes.at("io.kubernetes.cri.sandbox-name").get<std::string>(), *limit});
  }
} catch (const std::exception& failure) {
  log_debug(failure.what());  // It has just ended, or is no pod's.
}

}  // namespace

Membership read_membership() {
  const Tree tree;
  Membership found{.member = is_cluster_member(tree), .built_by_us = is_built_by_us(tree)};
  const std::string unit = runtime_unit_of(tree);
  if (unit == kK3sUnit) {
    found.kubectl = {"k3s", "kubectl"};
    found.ranges = k3s_ranges(tree);
  } else if (found.member && !is_k3s(unit)) {
    if (fs::exists("/etc/kubernetes/admin.conf"))
      found.kubectl = kubectl_with("/etc/kubernetes/admin.conf");
    found.ranges = kubeadm_ranges(tree);
  }
  return found;
}

void gather_image_facts(Facts& facts) {
  const std::string unit = runtime_unit_of(facts.tree);
  if (!facts.active_units.contains(unit)) return;
  const std::string config =
      is_k3s(unit) ? facts.tree.text("/var/lib/rancher/k3s/agent/etc/containerd/config.toml")
                   : output_of({"containerd", "config", "dump"});
  facts.sandbox_image = value_after(config, "sandbox_image =");
  if (facts.sandbox_image.empty()) facts.sandbox_image = value_after(config, " sandbox =");
  Strings list{"ctr", "--namespace=k8s.io", "images", "list", "--quiet"};
  if (is_k3s(unit)) list.insert(list.begin(), "k3s");
  facts.present_images = lines_of(output_of(list));
  if (has(facts.present_images, "docker.io/" + facts.sandbox_image))
    facts.present_images.push_back(facts.sandbox_image);
}

PodCensus take_pod_census() {
  PodCensus census;
  if (const std::string pid = runtime_pid(); !pid.empty())
    census.runtime_limit = limit_of_process(pid);
  for (const fs::path state : {"/run/containerd", "/run/k3s/containerd"}) {
    std::error_code absent;
    for (const auto& entry :
         fs::directory_iterator{state / "io.containerd.runtime.v2.task/k8s.io", absent}) {
      count_container(entry.path(), census);
    }
  }
  std::ranges::sort(census.pods, {}, &PodCensus::Pod::name);
  std::ranges::sort(census.system_images);
  return census;
}

std::optional<std::map<std::string, std::string>> runtime_environment() {
  const std::string pid = runtime_pid();
  if (pid.empty()) return {};
  return variables_in(split(read_file("/proc/" + pid + "/environ"), '\0'));
}

void restart_runtime_unit(const std::string& unit) {
  const char* remedy = "see 'journalctl -u containerd' there, and /etc/containerd/config.toml";
  if (!is_k3s(unit))
    run_checked({.argv = {"containerd", "config", "dump"}, .timeout = 30s}, Code::ServiceFailed,
                remedy);
  // Any other mode ends the pods along with the runtime.
  const std::string mode{
      trim(output_of({"systemctl", "show", "--value", "--property=KillMode", unit}))};
  if (mode != "process" && !take_pod_census().pods.empty()) {
    throw Error{Code::ServiceFailed,
                unit + " has KillMode=" + mode + ", so its restart would end the running pods",
                "set KillMode=process in that unit"};
  }
  restart_unit(unit);
  if (is_k3s(unit)) return;
  // containerd runs on without a plugin that refuses its configuration.
  for (const auto& line : lines_of(output_of({"ctr", "plugins", "list"}))) {
    const Strings words = words_of(line);
    if (words.size() > 2 && words.back() == "error" &&
        (words[1] == "cri" || contains(words[0], ".cri."))) {
      throw Error{Code::ServiceFailed, "containerd's CRI plugin refuses the new configuration",
                  remedy};
    }
  }
}

}  // namespace airgap
