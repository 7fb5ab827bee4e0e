#include "settings/containers/rancher.hpp"

#include "settings/neighbours/yaml_file.hpp"

namespace airgap {

Rancher::Rancher(Tree tree, std::string unit)
    : tree_(std::move(tree)),
      unit_(std::move(unit)),
      name_(unit_.substr(0, unit_.find_first_of("-."))),
      config_file_("/etc/rancher/" + name_ + "/config.yaml") {
  const auto variables = unit_environment(tree_, unit_);
  if (const auto named = variables.find(upper(name_) + "_CONFIG_FILE"); named != variables.end()) {
    config_file_ = named->second;
  } else if (const auto flag = unit_flag(tree_, unit_, "--config")) {
    config_file_ = flag->text;
  }
}

std::optional<Rancher> Rancher::on(const Tree& tree) {
  Strings installed;
  for (const char* unit : {kK3sUnit, kK3sAgentUnit, kRke2ServerUnit, kRke2AgentUnit}) {
    if (!unit_file_of(tree, unit).empty()) installed.emplace_back(unit);
  }
  if (installed.empty()) return {};
  // RKE2 installs both of its units on every node.
  for (const auto& unit : installed) {
    if (tree.read("/etc/systemd/system/multi-user.target.wants/" + unit))
      return Rancher{tree, unit};
  }
  const bool ran_as_agent =
      tree.exists("/var/lib/rancher/rke2/agent") && !tree.exists("/var/lib/rancher/rke2/server");
  return Rancher{tree, ran_as_agent ? installed.back() : installed.front()};
}

std::optional<ConfigLine> Rancher::option(const std::string& key) const {
  if (auto flag = unit_flag(tree_, unit_, "--" + key)) return flag;
  std::vector<fs::path> files = paths_matching(tree_, our_drop_in().parent_path() / "*.y*ml");
  std::erase(files, our_drop_in());
  files.insert(files.begin(), config_file_);
  std::optional<ConfigLine> found;
  for (const fs::path& file : files) {
    if (auto value = yaml_option(tree_, file, key)) found = value;
    if (auto more = yaml_option(tree_, file, key + "+")) {
      if (found) more->text = found->text + "," + more->text;
      found = more;
    }
  }
  return found;
}

std::string Rancher::option_or(const std::string& key, const std::string& usual) const {
  return option(key).value_or(ConfigLine{.text = usual}).text;
}

bool Rancher::wins_over_ours(const ConfigLine& option) const {
  return option.file != config_file_ &&
         (option.file.parent_path() != our_drop_in().parent_path() || option.file > our_drop_in());
}

fs::path Rancher::our_drop_in() const { return config_file_.string() + ".d/90-sky-airgap.yaml"; }

fs::path Rancher::registries_file() const {
  return option_or("private-registry", "/etc/rancher/" + name_ + "/registries.yaml");
}

fs::path Rancher::data_dir() const { return option_or("data-dir", "/var/lib/rancher/" + name_); }

Strings Rancher::kubectl() const {
  if (name_ == "k3s") return {"k3s", "kubectl"};
  return {data_dir() / "bin/kubectl", "--kubeconfig", "/etc/rancher/rke2/rke2.yaml"};
}

}  // namespace airgap
