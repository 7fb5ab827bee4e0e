#pragma once

#include "bundler/access.hpp"
#include "bundler/apt/list.hpp"

namespace airgap {

// What counts of this machine's apt configuration: its sources, its trusted keys and its way to the
// network. Hooks, pins and installed packages do not.
class MachineApt {
 public:
  MachineApt();

  std::vector<AptEntry> sources() const;
  std::string trusted_keys() const;  // Binary.
  void learn_access(Access& access) const;

  // Empty when it is not set.
  std::string setting(const std::string& name) const;

 private:
  fs::path etc_path(const std::string& name) const;
  std::vector<fs::path> files(const std::string& main, const std::string& parts,
                              const Strings& extensions) const;

  std::map<std::string, std::string> settings_;  // Names in lower case.
};

}  // namespace airgap
