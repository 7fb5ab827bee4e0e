#pragma once

#include "settings/neighbours/config_files.hpp"

namespace airgap {

// k3s or RKE2, which read the same options from the same kinds of file.
class Rancher {
 public:
  // Absent when the machine has neither.
  static std::optional<Rancher> on(const Tree& tree);

  const std::string& name() const { return name_; }  // "k3s" or "rke2"
  const std::string& unit() const { return unit_; }
  bool is_server() const { return !contains(unit_, "agent"); }

  // What the operator has set: in config.yaml, in config.yaml.d, or on the command line.
  std::optional<ConfigLine> option(const std::string& key) const;
  std::string option_or(const std::string& key, const std::string& usual) const;
  // Whether it is read after `our_drop_in`.
  bool wins_over_ours(const ConfigLine& option) const;

  fs::path our_drop_in() const;
  fs::path registries_file() const;
  fs::path data_dir() const;
  Strings kubectl() const;

 private:
  Rancher(Tree tree, std::string unit);

  Tree tree_;
  std::string unit_, name_;
  fs::path config_file_;
};

}  // namespace airgap
