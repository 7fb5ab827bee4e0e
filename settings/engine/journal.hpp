#pragma once

#include "settings/engine/change.hpp"

namespace airgap {

// The setups that changed a machine, one file each: journal/000001.json and so on. While a setup or
// a rollback is under way its file is journal/pending.json. Whoever finds that file undoes it, so a
// crash at any point leads back to the state before that setup.
class Journal {
 public:
  // `node setup` and `cluster up` each have their own, in the folder `name`.
  explicit Journal(const Tree& tree, const char* name = "journal");

  const Tree& tree() const { return tree_; }

  std::optional<std::vector<Change>> pending() const;
  std::optional<std::vector<Change>> last() const;
  struct Setup {
    std::uint64_t run = 0;
    std::vector<Change> changes;
  };
  // From the last setup to the first, for as long as `visit` returns true.
  void walk_back(const std::function<bool(const Setup&)>& visit) const;

  // A run is one `node setup`, on all of its nodes; a later run has a higher number.
  std::uint64_t last_run() const;
  Journal for_run(std::uint64_t run) &&;

  void begin(const std::vector<Change>& changes);  // Durable before the first change is made.
  void commit();                                   // The pending setup becomes the last.
  void reopen_last();                              // The last setup becomes the pending one.
  void discard_pending();

 private:
  std::uint64_t last_number() const;
  fs::path numbered(std::uint64_t number) const;

  Tree tree_;
  std::uint64_t run_ = 0;
  fs::path directory_, pending_;
};

}  // namespace airgap
