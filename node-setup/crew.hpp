#pragma once

#include <list>

#include "node-setup/visit.hpp"

namespace airgap {

// An agent on each of a fleet's machines. All connect first, since each node's files name the
// others.
class Crew {
 public:
  Crew(const Fleet& fleet, Progress& progress);

  // Runs `work` on each machine that has not failed yet, all at once. What it throws becomes that
  // machine's error.
  void each(const std::function<void(Visit&)>& work);

  std::list<Visit>& visits() { return visits_; }
  // Adds what only the machines can tell: their names, and a cluster's ranges.
  Assignment inform(Assignment assignment) const;
  // The newest setup that any of them has in its journal.
  std::uint64_t newest_run() const;
  Reports finish();

 private:
  KnownHosts known_hosts_;
  std::list<Visit> visits_;
  std::vector<Sighting> sightings_;  // Of every node, also those that are not visited.
};

}  // namespace airgap
