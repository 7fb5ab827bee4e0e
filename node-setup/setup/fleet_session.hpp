#pragma once

#include <list>

#include "node-setup/setup/node_session.hpp"

namespace airgap {

// An agent on each of a fleet's machines. All connect first, since each node's files name the
// others.
class FleetSession {
 public:
  FleetSession(const Fleet& fleet, Progress& progress);

  // Runs `work` on each machine that has not failed yet, all at once. What it throws becomes that
  // machine's error.
  void each(const std::function<void(NodeSession&)>& work);

  // Keeps the agents from giving up on the head while it does `work`, which must not use them.
  void keep_alive_during(const std::function<void()>& work);

  std::list<NodeSession>& all() { return sessions_; }
  // The fleet's nodes that have no session, or whose session failed after they answered.
  std::vector<const Node*> idle_nodes() const;
  // A further agent on a node, for reading. It shows no progress.
  std::unique_ptr<NodeSession> open_second_session(const Node& node);
  // Adds what only the machines can tell: their names, and a cluster's ranges.
  Assignment inform(Assignment assignment) const;
  // The newest setup that any of them has in its journal.
  std::uint64_t newest_run() const;
  Reports finish();

 private:
  void drop_implied_head_if_listed();
  void require_distinct_machines() const;

  const Fleet& fleet_;
  Progress no_progress_;
  std::list<NodeSession> sessions_;
  std::vector<FoundNode> found_nodes_;  // Of every node, also those that have no session.
};

}  // namespace airgap
