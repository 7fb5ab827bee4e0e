#pragma once

#include "settings/facts.hpp"
#include "settings/neighbours/config_files.hpp"

namespace airgap {

// One setting, as one program consumes it. Each has a proof.
enum class Subject : std::uint8_t {
  LoginLimit,
  ServiceLimit,
  RuntimeLimit,
  KernelLimit,
  Inotify,
  LoginProxy,
  ServiceProxy,
  RuntimeProxy,
  AptProxy,
  Dns,
  Hosts,
  PodDns,
  Ntp,
  Pip,
  Uv,
  Apt,
  Images,
};

// An operator's line that overrides ours. We report it, and never change it.
struct Rival {
  Subject subject;
  ConfigLine line;
  bool is_certain = true;  // False when it depends on the user, or on a script's logic.

  std::string text() const;  // "FILE:LINE overrules settings.KEY: ..."
};
using Rivals = std::vector<Rival>;

Rivals find_rivals(const Facts& facts, const Wishes& wishes);

// Parts of find_rivals, each defined in its setting's own file.
Rivals rancher_rivals(const Facts& facts, const Wishes& wishes);
Rivals python_client_rivals(const Facts& facts, const Wishes& wishes);
Rivals hosts_rivals(const Facts& facts, const Wishes& wishes);

}  // namespace airgap
