#include "settings/container_host.hpp"

#include "settings/journal.hpp"

namespace airgap {
namespace {

std::string flag_value_in(const std::string& text, const std::string& flag) {
  const std::size_t at = text.rfind(flag + "=");
  if (at == std::string::npos) return {};
  const std::size_t begin = at + flag.size() + 1;
  return text.substr(begin, text.find_first_of(" \"'\n", begin) - begin);
}

}  // namespace

std::string runtime_unit_of(const Tree& tree) {
  for (const char* unit : {kK3sUnit, kK3sAgentUnit}) {
    if (tree.exists(fs::path{"/etc/systemd/system"} / unit)) return unit;
  }
  for (const char* sign :
       {"/usr/bin/containerd", "/usr/local/bin/containerd", "/etc/containerd/config.toml"}) {
    if (tree.exists(sign)) return kContainerdUnit;
  }
  return {};
}

bool is_cluster_member(const Tree& tree) {
  return tree.exists("/etc/kubernetes/kubelet.conf") || tree.exists(kKubeletConfigPath) ||
         is_k3s(runtime_unit_of(tree));
}

bool is_built_by_us(const Tree& tree) { return Journal{tree, kClusterJournal}.last().has_value(); }

bool joins_our_cluster(const Facts& facts, const Wishes& wishes) {
  return wishes.builds_cluster && (!is_cluster_member(facts.tree) || is_built_by_us(facts.tree));
}

std::string runtime_to_configure(const Facts& facts, const Wishes& wishes) {
  if (joins_our_cluster(facts, wishes)) return kContainerdUnit;
  if (wishes.is_head && !is_cluster_member(facts.tree)) return {};
  return facts.installs("containerd") ? kContainerdUnit : runtime_unit_of(facts.tree);
}

std::string kubelet_resolver_of(const Tree& tree) {
  for (const std::string& path : {flag_value_in(tree.text("/var/lib/kubelet/kubeadm-flags.env") +
                                                    tree.text("/etc/default/kubelet"),
                                                "--resolv-conf"),
                                  yaml_value_in(tree.text(kKubeletConfigPath), "resolvConf")}) {
    if (!path.empty()) return path;
  }
  return "/etc/resolv.conf";
}

Strings name_servers_in(std::string_view resolv_conf) {
  Strings servers;
  for (const auto& line : lines_of(resolv_conf)) {
    const Strings words = words_of(line);
    if (words.size() > 1 && words[0] == "nameserver") servers.push_back(words[1]);
  }
  return servers;
}

std::string yaml_value_in(std::string_view text, std::string_view key) {
  for (const auto& line : lines_of(text)) {
    if (!line.starts_with(std::string{key} + ":")) continue;
    return std::string{trim(line.substr(0, line.find(" #")).substr(key.size() + 1), " \t\r\"'")};
  }
  return {};
}

}  // namespace airgap
