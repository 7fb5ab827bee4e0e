#include "node-setup/crew.hpp"

#include <thread>

#include "core/interrupt.hpp"

namespace airgap {

Crew::Crew(const Fleet& fleet, Progress& progress)
    : known_hosts_(fleet.root ? std::vector<fs::path>{} : fleet.known_hosts, fleet.confirm_host) {
  const AgentProgram agent{fleet.agent};
  std::vector<const Visit*> visit_of(fleet.nodes.size());
  if (fleet.root) visits_.emplace_back(nullptr, fleet, known_hosts_, progress);
  for (std::size_t i = 0; i < fleet.nodes.size() && !fleet.root; ++i) {
    if (fleet.selected.at(i))
      visit_of[i] = &visits_.emplace_back(&fleet.nodes[i], fleet, known_hosts_, progress);
  }
  each([&](Visit& visit) { visit.connect(agent); });
  for (std::size_t i = 0; i < fleet.nodes.size(); ++i) {
    sightings_.push_back(visit_of[i] != nullptr ? visit_of[i]->sighting()
                                                : Sighting{fleet.nodes[i].host});
  }

  // The head that the config implies may be among the listed nodes, under a name.
  if (visits_.empty() || visits_.front().node() == nullptr || !visits_.front().node()->implied)
    return;
  const std::string& head = visits_.front().node()->host;
  if (std::any_of(sightings_.begin() + 1, sightings_.end(),
                  [&](const Sighting& other) { return place(other, head, "").address == head; })) {
    visits_.front().leave();
    visits_.pop_front();
    sightings_.erase(sightings_.begin());
  }
}

void Crew::each(const std::function<void(Visit&)>& work) {
  std::vector<std::jthread> threads;
  for (Visit& visit : visits_) {
    if (visit.report.error) continue;
    threads.emplace_back([&] {
      try {
        work(visit);
        visit.rest();
      } catch (const std::exception& failure) {
        visit.report.error = as_error(failure);
        visit.leave();
      }
    });
  }
  threads.clear();
  if (interrupted()) {
    throw Error{Code::Interrupted, "interrupted; a node that had begun its changes finishes them",
                "run the same command again to resume"};
  }
}

Assignment Crew::inform(Assignment assignment) const {
  Wishes& wishes = assignment.wishes;
  wishes.peers = peers_of(sightings_, wishes.head, this_machine_identity());
  for (const auto& sighting : sightings_) {
    if (!sighting.greeting) continue;
    for (const auto& range : sighting.greeting->cluster.ranges)
      add_once(wishes.cluster_ranges, range);
  }
  return assignment;
}

std::uint64_t Crew::newest_run() const {
  std::uint64_t newest = 0;
  for (const Visit& visit : visits_) newest = std::max(newest, visit.greeting().last_run);
  return newest;
}

Reports Crew::finish() {
  Reports reports;
  for (Visit& visit : visits_) {
    visit.leave();
    reports.push_back(std::move(visit.report));
  }
  return reports;
}

}  // namespace airgap
