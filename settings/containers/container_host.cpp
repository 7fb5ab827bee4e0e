#include "settings/containers/container_host.hpp"

#include "core/url.hpp"
#include "settings/containers/rancher.hpp"
#include "settings/engine/journal.hpp"
#include "settings/neighbours/yaml_file.hpp"

namespace airgap {
namespace {

bool any_exists(const Tree& tree, const Strings& paths) {
  return std::ranges::any_of(paths, [&](const auto& path) { return tree.exists(path); });
}

bool has_containerd(const Tree& tree) {
  return any_exists(
      tree, {"/usr/bin/containerd", "/usr/local/bin/containerd", "/etc/containerd/config.toml"});
}

// These bring their own kubelet and runtime, with files in places of their own.
std::string unsupported_distribution_of(const Tree& tree) {
  if (any_exists(tree, {"/var/snap/microk8s", "/snap/microk8s", "/snap/bin/microk8s"}))
    return "MicroK8s";
  if (any_exists(tree, {"/var/snap/k8s"})) return "Canonical Kubernetes";
  return any_exists(tree, {"/var/lib/k0s"}) ? "k0s" : "";
}

std::string runtime_behind(const std::string& endpoint) {
  if (contains(endpoint, "crio")) return "CRI-O";
  if (contains(endpoint, "cri-docker") || contains(endpoint, "dockershim")) return "cri-dockerd";
  return "the runtime at " + endpoint;
}

}  // namespace

std::string runtime_unit_of(const Tree& tree) {
  if (const auto rancher = Rancher::on(tree)) return rancher->unit();
  return has_containerd(tree) ? kContainerdUnit : "";
}

std::string unsupported_runtime_of(const Tree& tree) {
  if (const auto rancher = Rancher::on(tree)) {
    if (rancher->option_or("docker", "") == "true") return "cri-dockerd";
    const std::string endpoint = rancher->option_or("container-runtime-endpoint", "");
    return endpoint.empty() ? "" : runtime_behind(endpoint);
  }
  if (std::string name = unsupported_distribution_of(tree); !name.empty()) return name;
  const std::string endpoint =
      kubelet_option(tree, "--container-runtime-endpoint", "containerRuntimeEndpoint")
          .value_or(ConfigLine{})
          .text;
  if (!endpoint.empty()) return contains(endpoint, "containerd") ? "" : runtime_behind(endpoint);
  if (any_exists(tree, {"/usr/bin/cri-dockerd", "/usr/local/bin/cri-dockerd"}) ||
      !unit_file_of(tree, "cri-docker.service").empty()) {
    return "cri-dockerd";
  }
  const bool has_crio = any_exists(tree, {"/usr/bin/crio", "/usr/local/bin/crio", "/etc/crio"}) ||
                        !unit_file_of(tree, "crio.service").empty();
  return has_crio && !has_containerd(tree) ? "CRI-O" : "";
}

bool is_cluster_member(const Tree& tree) {
  return any_exists(tree, {"/etc/kubernetes/kubelet.conf", kUsualKubeletConfig}) ||
         Rancher::on(tree) || !unsupported_distribution_of(tree).empty();
}

bool is_built_by_us(const Tree& tree) { return Journal{tree, kClusterJournal}.last().has_value(); }

bool joins_our_cluster(const Facts& facts, const Wishes& wishes) {
  return wishes.builds_cluster && (!is_cluster_member(facts.tree) || is_built_by_us(facts.tree));
}

std::string runtime_to_configure(const Facts& facts, const Wishes& wishes) {
  if (joins_our_cluster(facts, wishes)) return kContainerdUnit;
  if (wishes.is_head && !is_cluster_member(facts.tree)) return {};
  if (!unsupported_runtime_of(facts.tree).empty()) return {};
  const std::string unit = runtime_unit_of(facts.tree);
  return unit.empty() && facts.installs("containerd") ? kContainerdUnit : unit;
}

std::optional<ConfigLine> kubelet_flag(const Tree& tree, const std::string& flag) {
  ConfigLines lines;
  for (const auto& variable : unit_variables(tree, kKubeletUnit)) lines.push_back(variable.line);
  std::ranges::move(
      config_lines(tree, {"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet"}),
      std::back_inserter(lines));
  auto found = unit_flag(tree, kKubeletUnit, flag);
  for (ConfigLine line : lines) {
    const std::size_t at = std::min(line.text.rfind(flag + "="), line.text.rfind(flag + " "));
    if (at == std::string::npos) continue;
    const std::size_t begin = at + flag.size() + 1;
    line.text = line.text.substr(begin, line.text.find_first_of(" \"'", begin) - begin);
    found = line;
  }
  return found;
}

fs::path kubelet_config_of(const Tree& tree) {
  const auto named = kubelet_flag(tree, "--config");
  return named && tree.exists(named->text) ? named->text : kUsualKubeletConfig;
}

std::optional<ConfigLine> kubelet_option(const Tree& tree, const std::string& flag,
                                         std::string_view key) {
  if (auto option = kubelet_flag(tree, flag)) return option;
  // kubeadm keeps a node's own values in the first, and merges them into the second.
  std::vector<fs::path> files{"/var/lib/kubelet/instance-config.yaml", kubelet_config_of(tree)};
  if (const auto folder = kubelet_flag(tree, "--config-dir"))
    std::ranges::copy(paths_matching(tree, folder->text + "/*.conf"), std::back_inserter(files));
  std::optional<ConfigLine> last;
  for (const fs::path& file : files) {
    if (auto option = yaml_option(tree, file, key)) last = option;
  }
  return last;
}

std::string kubelet_resolver_of(const Tree& tree) {
  const std::string path =
      kubelet_option(tree, "--resolv-conf", "resolvConf").value_or(ConfigLine{}).text;
  return path.empty() ? "/etc/resolv.conf" : path;
}

Strings name_servers_in(std::string_view resolv_conf) {
  Strings servers;
  for (const auto& line : lines_of(resolv_conf)) {
    const Strings words = words_of(line);
    if (words.size() > 1 && words[0] == "nameserver") servers.push_back(words[1]);
  }
  return servers;
}

Strings api_servers_of(const Tree& tree) {
  Strings urls;
  Strings patterns{"/etc/kubernetes/*.conf", "/var/lib/kubelet/*kubeconfig"};
  for (const char* flag : {"--kubeconfig", "--bootstrap-kubeconfig"}) {
    if (const auto named = kubelet_flag(tree, flag)) patterns.push_back(named->text);
  }
  if (const auto rancher = Rancher::on(tree)) {
    patterns.push_back(rancher->data_dir() / "agent/*.kubeconfig");
    urls.push_back(rancher->option_or(
        "server", unit_environment(tree, rancher->unit())[upper(rancher->name()) + "_URL"]));
  }
  for (const auto& pattern : patterns) {
    for (const fs::path& file : paths_matching(tree, pattern)) {
      try {
        const YamlValue root = YamlValue::parse(decode_text(tree.text(file)), file);
        for (const YamlValue* item : root["clusters"].items())
          urls.push_back((*item)["cluster"]["server"].text());
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is no kubeconfig.
      }
    }
  }
  Strings hosts;
  for (const auto& text : urls) {
    if (const auto url = Url::parse(text); url && is_word(url->host, "-._:"))
      add_once(hosts, url->host);
  }
  return hosts;
}

}  // namespace airgap
