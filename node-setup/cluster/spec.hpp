#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "core/text.hpp"

namespace airgap {

// The `kubernetes` section.
struct ClusterSpec {
  std::string version, image_repository;
  std::string pod_cidr = "10.244.0.0/16", service_cidr = "10.96.0.0/12";
  bool bridge_network = true;
  bool isolate_head = true;
  // JSON merge patches, by "cluster", "init", "join", "kubelet" or "kube_proxy".
  std::map<std::string, std::string> patches;
  Strings addon_patches;  // Strategic merge patches, in JSON.

  bool allows_swap() const;
  // The preflight checks that the patch "init" or "join" has kubeadm pass over, in lower case.
  Strings ignored_checks(const std::string& patch) const;
  // Throws Code::Config when the ranges overlap each other or one of `networks`, or are too small.
  void check_ranges(const Strings& networks, std::size_t node_count) const;
};

// A machine as kubeadm is to register it.
struct MemberIdentity {
  std::string name, address;
};

// kubeadm's documents. JSON is YAML too.
std::string image_configuration(const ClusterSpec& spec);
std::string init_configuration(const ClusterSpec& spec, const MemberIdentity& head, bool runs_pods);
// `join_command` is what `kubeadm token create --print-join-command` printed.
std::string join_configuration(const ClusterSpec& spec, const MemberIdentity& blade,
                               const std::string& join_command);

// With no DNS server to forward to, CoreDNS would refuse to start.
std::string without_dns_forwarding(const std::string& manifest);
std::string kustomization_for(const ClusterSpec& spec, const std::string& resource_file);

// "a100-80gb" from "NVIDIA A100-SXM4-80GB": the names that SkyPilot knows.
std::string accelerator_label(std::string_view product);

}  // namespace airgap
