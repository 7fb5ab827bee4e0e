#pragma once

#include "node-setup/agent_start.hpp"
#include "node-setup/rollout.hpp"
#include "node-setup/topology.hpp"

namespace airgap {

// One stay on one machine. Each phase of a rollout is a method, and adds to the report.
class Visit {
 public:
  // `node` is null for a mounted system.
  Visit(const Node* node, const Fleet& fleet, KnownHosts& known_hosts, Progress& progress);

  void connect(const AgentProgram& program);
  void assess(const Assignment& assignment, const char* purpose);
  void stage(const Assignment& assignment);
  void apply();
  void confirm_login();
  void confirm_limits();
  void read_misses();
  void roll_back(OnEdited on_edited);
  void leave();

  const Sighting& sighting() const { return sighting_; }
  NodeReport report;

 private:
  void step(std::string_view doing, std::uint64_t total_bytes = 0);

  const Node* node_;
  const Fleet& fleet_;
  KnownHosts& known_hosts_;
  Progress& progress_;
  std::unique_ptr<AgentLink> link_;
  Sighting sighting_;
  Wishes wishes_;
  std::vector<Blob> missing_blobs_;
};

}  // namespace airgap
