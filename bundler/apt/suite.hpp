#pragma once

#include "bundler/apt/list.hpp"
#include "bundler/source.hpp"

namespace airgap {

// One suite's signed files and its keyring, as pins of kind "index".
struct PinnedSuite {
  AptSuite suite;
  std::string location;  // The repository's public URL, or its portable path.
  std::vector<Pin> pins;
  bool check_valid_until = false;
  Origin origin;

  // The pin's path below the repository's root; empty for the keyring.
  std::string path_of(const Pin& pin) const;
  const Pin* keyring() const;
  static bool is_package_list(const Pin& pin);
  // Where a client that fetches by hash looks for this file.
  std::string by_hash_path_of(const Pin& pin) const;

  // For a file at this path below the repository's root.
  void locate(Pin& pin, const std::string& path) const;
};

std::string debian_architecture(const Target& target);

// Downloads the suite's Release file, and then the package lists that it names, checked against it.
// Nothing here checks the signature: apt does, on these very bytes. Throws Code::Config when the
// suite is another OS's than the target's. The mirror has one place for a suite, so the first of
// `settled` that is this suite gives its Release file.
PinnedSuite pin_suite(const AptEntry& entry, const std::string& keys, const Job& job,
                      Supply& supply, int attempts, const std::vector<PinnedSuite>& settled = {});

void write_suites(const std::vector<PinnedSuite>& suites, Section& section);
std::vector<PinnedSuite> read_suites(const Section& section);

}  // namespace airgap
