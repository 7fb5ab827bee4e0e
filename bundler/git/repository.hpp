#pragma once

#include "bundler/git/entry.hpp"
#include "bundler/git/snapshot.hpp"

namespace airgap {

// One repository on its way into a lock. What the old lock pins of it stays, and asks no upstream.
class GitRepository {
 public:
  // `old` has the repository's pins, or none when it is new or is to move.
  GitRepository(const Job& job, Supply& supply, const std::string& url, std::vector<Pin> old);

  // Returns the commit.
  std::string add(const GitEntry& entry);
  bool has_pinned(const GitEntry& entry) const;
  std::vector<Submodule> submodules_of(const std::string& commit) const;
  void check_out(const std::string& commit, const fs::path& folder);

  std::vector<Pin> pins();
  // Makes these pins of the old lock again, as far as the upstream still has their content.
  void restore(const std::vector<Pin>& lost);

 private:
  GitClone& clone();
  void fetch_objects(const Strings& tips);
  void require_objects(const Strings& tips);
  bool take_refs(const std::string& revision, const GitRefs& refs, const std::string& branch);
  void take_commit(const GitEntry& entry);
  std::vector<Pin> pack_pins();
  void add_large_file_pins(std::vector<Pin>& pins);

  const Job& job_;
  Supply& supply_;
  std::vector<Pin> old_pins_;
  GitSnapshot old_, new_;
  std::string name_;
  std::optional<GitClone> clone_;
};

}  // namespace airgap
