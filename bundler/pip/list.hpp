#pragma once

#include <set>

#include "bundler/conda/list.hpp"

namespace airgap {

// Where to look for Python packages. URLs still hold their credentials.
struct PipIndexes {
  std::string primary;  // Empty for the default.
  Strings extra, find_links, trusted_hosts;
  bool none = false;

  bool replaces_default() const { return none || !primary.empty(); }
};

struct PipRequirement {
  std::string text;  // As uv takes it, with variables filled in and paths absolute.
  std::string name;  // Normalised; empty for a bare URL or path that is no wheel.
  std::set<Digest> hashes;
  Origin origin;
};

// The pip list, with its files read in.
struct PipList {
  std::vector<PipRequirement> requirements, constraints;
  Strings excluded;  // Names to leave out, even where something requires them.
  PipIndexes indexes;
  Strings uv_options;
  std::vector<fs::path> local_sdists;
  Strings asked;  // For the lock.
};

PipList read_pip_list(const std::vector<PipEntries>& groups, Paths& paths);

}  // namespace airgap
