#include "node-setup/cluster/spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/address.hpp"
#include "core/json.hpp"
#include "settings/containers/container_host.hpp"

namespace airgap {
namespace {

constexpr const char* kKubeadmApi = "kubeadm.k8s.io/v1beta4";

Json patched(Json document, const ClusterSpec& spec, const std::string& key) {
  if (spec.patches.contains(key)) document.merge_patch(Json::parse(spec.patches.at(key)));
  return document;
}

// A merge patch replaces a list whole, so ours are added after it.
void add_argument(Json& arguments, const char* name, const std::string& value) {
  for (const auto& argument : arguments) {
    if (argument.value("name", "") == name) return;
  }
  arguments.push_back({{"name", name}, {"value", value}});
}

Json cluster_document(const ClusterSpec& spec) {
  Json document{
      {"apiVersion", kKubeadmApi},
      {"kind", "ClusterConfiguration"},
      {"clusterName", "sky-airgap"},
      {"kubernetesVersion", "v" + spec.version},
      {"certificateValidityPeriod", "87600h"},  // As long as the authority's; kubeadm's is a year.
      {"networking", {{"podSubnet", spec.pod_cidr}, {"serviceSubnet", spec.service_cidr}}}};
  if (!spec.image_repository.empty()) document["imageRepository"] = spec.image_repository;
  return patched(document, spec, "cluster");
}

// Left to themselves, kubeadm and the kubelet follow the default route, or fail without one.
Json registered(Json document, const ClusterSpec& spec, const std::string& key,
                const MemberIdentity& member) {
  document["apiVersion"] = kKubeadmApi;
  document["nodeRegistration"]["name"] = member.name;
  document["nodeRegistration"]["criSocket"] = "unix:///run/containerd/containerd.sock";
  document = patched(document, spec, key);
  for (const char* flag : {"node-ip", "address"}) {
    add_argument(document["nodeRegistration"]["kubeletExtraArgs"], flag, member.address);
  }
  return document;
}

Json kubelet_document(const ClusterSpec& spec) {
  return patched({{"apiVersion", "kubelet.config.k8s.io/v1beta1"},
                  {"kind", "KubeletConfiguration"},
                  {"resolvConf", kPodResolverPath}},
                 spec, "kubelet");
}

bool overlap(const std::string& left, const std::string& right) {
  const auto one = AddressRange::parse(left);
  const auto other = AddressRange::parse(right);
  return one && other && (one->covers(right) || other->covers(left));
}

}  // namespace

bool ClusterSpec::allows_swap() const { return !kubelet_document(*this).value("failSwapOn", true); }

Strings ClusterSpec::ignored_checks(const std::string& patch) const {
  Strings checks;
  for (const Json& check :
       patched(Json::object(), *this, patch)
           .value("/nodeRegistration/ignorePreflightErrors"_json_pointer, Json::array())) {
    if (check.is_string()) checks.push_back(lower(check.get<std::string>()));
  }
  return checks;
}

void ClusterSpec::check_ranges(const Strings& networks, std::size_t node_count) const {
  const auto refuse = [](const char* key, const std::string& range, const std::string& why) {
    throw Error{Code::Config, fmt::format("kubernetes.{} is {}, which {}", key, range, why),
                "choose an IPv4 range that the site does not use, such as a /16 in 10.0.0.0/8 or "
                "172.16.0.0/12"};
  };
  if (overlap(pod_cidr, service_cidr))
    refuse("pod_cidr", pod_cidr, "overlaps the services' " + service_cidr);
  for (const auto& [key, range] :
       {std::pair{"pod_cidr", pod_cidr}, {"service_cidr", service_cidr}}) {
    if (contains(range, ":")) refuse(key, range, "is IPv6");
    for (const auto& network : networks) {
      if (overlap(range, network)) refuse(key, range, "overlaps the network of " + network);
    }
  }
  constexpr std::uint64_t kNodePrefixBits = 24;
  const std::uint64_t bits = parse_number(split(pod_cidr, '/').back()).value_or(0);
  if (bits > kNodePrefixBits || (1ULL << (kNodePrefixBits - bits)) < node_count) {
    refuse("pod_cidr", pod_cidr, fmt::format("has no /24 for each of {} nodes", node_count));
  }
}

std::string image_configuration(const ClusterSpec& spec) {
  const Json whole = cluster_document(spec);
  Json document;
  for (const char* key :
       {"apiVersion", "kind", "kubernetesVersion", "imageRepository", "etcd", "dns", "proxy"}) {
    if (whole.contains(key)) document[key] = whole[key];
  }
  return dump(document);
}

std::string init_configuration(const ClusterSpec& spec, const MemberIdentity& head,
                               bool runs_pods) {
  Json init{{"kind", "InitConfiguration"},
            {"localAPIEndpoint", {{"advertiseAddress", head.address}}}};
  if (runs_pods) init["nodeRegistration"]["taints"] = Json::array();
  Json cluster = cluster_document(spec);
  add_argument(cluster["apiServer"]["extraArgs"], "bind-address", head.address);
  const Json proxy{{"apiVersion", "kubeproxy.config.k8s.io/v1alpha1"},
                   {"kind", "KubeProxyConfiguration"}};
  return join({dump(registered(init, spec, "init", head), 1), dump(cluster, 1),
               dump(kubelet_document(spec), 1), dump(patched(proxy, spec, "kube_proxy"), 1)},
              "\n---\n");
}

std::string join_configuration(const ClusterSpec& spec, const MemberIdentity& blade,
                               const std::string& join_command) {
  const Strings words = words_of(join_command);
  const auto after = [&](const char* word) {
    const auto found = std::ranges::find(words, word);
    if (words.end() - found < 2) {
      throw Error{Code::ClusterFailed, "kubeadm printed no join command",
                  "run 'sudo kubeadm token create' on the head to see why"};
    }
    return *std::next(found);
  };
  const Json token{{"apiServerEndpoint", after("join")},
                   {"token", after("--token")},
                   {"caCertHashes", Json::array({after("--discovery-token-ca-cert-hash")})}};
  return dump(
      registered({{"kind", "JoinConfiguration"}, {"discovery", {{"bootstrapToken", token}}}}, spec,
                 "join", blade),
      1);
}

std::string without_dns_forwarding(const std::string& manifest) {
  std::string kept;
  bool in_block = false;
  for (const auto& line : lines_of(manifest)) {
    const std::string_view code = trim(line);
    if (in_block || code.starts_with("forward . ")) {
      in_block = in_block ? code != "}" : code.ends_with('{');
    } else {
      kept += line + "\n";
    }
  }
  return kept;
}

std::string kustomization_for(const ClusterSpec& spec, const std::string& resource_file) {
  Json patches = Json::array();
  for (const auto& patch : spec.addon_patches) patches.push_back({{"patch", patch}});
  return dump({{"resources", Json::array({resource_file})}, {"patches", patches}});
}

std::string accelerator_label(std::string_view product) {
  const Strings words = words_of(replace_all(lower(product), "-", " "));
  std::string label;
  for (const auto& word : words) {
    if (has({"nvidia", "tesla", "geforce", "quadro"}, word)) continue;
    const bool has_model = label.find_first_of("0123456789") != std::string::npos;
    if (!has_model || has({"ti", "super", "ada"}, word)) label += word;
  }
  std::erase_if(label, [](char c) { return !is_word({&c, 1}, ""); });
  if (label == "a100" && has(words, "80gb")) return "a100-80gb";
  if (label == "v100" && has(words, "32gb")) return "v100-32gb";
  return label;
}

}  // namespace airgap
