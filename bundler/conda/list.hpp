#pragma once

#include "bundler/paths.hpp"

namespace airgap {

// Entries for pip, and the folder that their paths start at.
struct PipEntries {
  WantedList entries;
  fs::path folder;
};

// The conda list, with its environment files read in.
struct CondaList {
  WantedList specs;
  Strings channels;          // Highest priority first; a local one is a file: URL.
  bool no_defaults = false;  // The machine's channels are left out.
  std::vector<PipEntries> pip;
  Strings asked;  // For the lock.
};

CondaList read_conda_list(const WantedList& entries, Paths& paths);

// "numpy" from "conda-forge::numpy >=2"
std::string conda_name_in(std::string_view spec);

}  // namespace airgap
