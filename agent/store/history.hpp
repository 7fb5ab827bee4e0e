#pragma once

#include "agent/store/stores.hpp"
#include "settings/engine/journal.hpp"

namespace airgap {

// What the journal tells of the bundles that a node has had.

// As it was before that setup. Absent when the setup did not change it.
std::optional<Entry> entry_before(const std::vector<Change>& setup, const Tree& tree,
                                  const fs::path& path);
std::optional<MirrorConfig> mirror_before(const std::vector<Change>& setup, const Tree& tree);

std::set<Digest> earlier_generations(const Tree& tree);

struct Kept {
  std::vector<MirrorConfig> bundles;
  std::set<fs::path> folders;  // Of shares and runtimes: by name, as symlinks may lead to them.
};
// All that was in use at any time since the bundle before this one was installed.
Kept find_kept(const Tree& tree, const MirrorConfig& current);

// A store may share its folder with the operator's files, so only the journal tells what is ours.
std::set<fs::path> names_of_built_folders(const Tree& tree);

// The run that took this bundle off the node. 0 unless the node had it before it ever had the one
// that it serves: bundles hold no date, so only that order tells which is older.
std::uint64_t run_that_replaced(const Tree& tree, const Digest& generation);

}  // namespace airgap
