#include "agent/cluster/membership.hpp"

#include "agent/setup/gather.hpp"
#include "settings/containers/cluster_node.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/rancher.hpp"

namespace airgap {
namespace {

Strings kubectl_with(const char* kubeconfig) {
  const fs::path ours = fs::path{kKubernetesBinDir} / "kubectl";
  return {fs::exists(ours) ? ours.string() : "kubectl", "--kubeconfig", kubeconfig};
}

std::string kubectl_get(Strings program, const Strings& arguments) {
  program.insert(program.end(), {"--request-timeout=3s", "--cache-dir="});
  return Kubectl{std::chrono::seconds{20}, program}.try_get(arguments);
}

// The pods' range and the services', each perhaps of two address families.
Strings ranges_from(const std::string& pods, const std::string& services) {
  return words_of(replace_all(pods + " " + services, ",", " "));
}

Strings kubeadm_ranges(const Tree& tree) {
  const std::string manager = tree.text("/etc/kubernetes/manifests/kube-controller-manager.yaml");
  if (contains(manager, "--service-cluster-ip-range=")) {
    return ranges_from(value_after(manager, "--cluster-cidr="),
                       value_after(manager, "--service-cluster-ip-range="));
  }
  // Every node may read this much of the cluster.
  const std::string config = replace_all(
      kubectl_get(kubectl_with("/etc/kubernetes/kubelet.conf"),
                  {"--raw", "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"}),
      "\\n", "\n");
  return ranges_from(value_after(config, "podSubnet:"), value_after(config, "serviceSubnet:"));
}

// A pod that crashes, or cannot pull, shows only here.
void survey_pods(Membership& found) {
  const std::string table = kubectl_get(
      found.kubectl, {"pods", "--all-namespaces",
                      "--output=jsonpath={range "
                      ".items[*]}{.metadata.namespace}|{.status.phase}|{.spec.hostNetwork}|"
                      "{.status.hostIP}|{.status.podIPs[*].ip}|{.spec.initContainers[*].image} "
                      "{.spec.containers[*].image}{\"\\n\"}{end}"});
  bool has_calico = false;
  for (const auto& line : lines_of(table)) {
    const Strings pod = split(line, '|');
    if (pod.size() != 6) continue;
    if (!pod[3].empty()) add_once(found.host_ips, pod[3]);
    if (pod[1] == "Running" && pod[2] != "true")
      std::ranges::move(words_of(pod[4]), std::back_inserter(found.pod_ips));
    if (!is_system_namespace(pod[0])) continue;
    for (const auto& image : words_of(pod[5])) add_once(found.system_images, image);
    has_calico |= contains(pod[5], "calico");
  }
  std::ranges::sort(found.host_ips);
  if (!has_calico) return;
  for (const auto& pool :
       words_of(kubectl_get(found.kubectl, {"ippools.crd.projectcalico.org",
                                            "--output=jsonpath={.items[*].spec.cidr}"})))
    add_once(found.ranges, pool);
}

}  // namespace

bool is_system_namespace(const std::string& name) {
  return name.starts_with("kube-") || name.starts_with("calico-") || name.starts_with("cilium") ||
         name.ends_with("-system") || name.ends_with("-operator");
}

Membership read_membership(const Tree& tree) {
  Membership found{.member = is_cluster_member(tree), .built_by_us = is_built_by_us(tree)};
  if (const auto rancher = Rancher::on(tree)) {
    if (!rancher->is_server()) return found;
    found.kubectl = rancher->kubectl();
    found.ranges = ranges_from(rancher->option_or("cluster-cidr", "10.42.0.0/16"),
                               rancher->option_or("service-cidr", "10.43.0.0/16"));
  } else if (found.member) {
    if (tree.exists("/etc/kubernetes/admin.conf"))
      found.kubectl = kubectl_with("/etc/kubernetes/admin.conf");
    found.ranges = kubeadm_ranges(tree);
  }
  if (!found.kubectl.empty() && !found.built_by_us) survey_pods(found);
  return found;
}

}  // namespace airgap
