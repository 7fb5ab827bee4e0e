#include "node-setup/rollout.hpp"

#include <list>
#include <thread>

#include "core/interrupt.hpp"
#include "node-setup/visit.hpp"

namespace airgap {
namespace {

// Runs `work` on each machine that has not failed yet, all at once.
void on_each(std::list<Visit>& visits, const std::function<void(Visit&)>& work) {
  std::vector<std::jthread> threads;
  for (Visit& visit : visits) {
    if (visit.report.error) continue;
    threads.emplace_back([&] {
      try {
        work(visit);
      } catch (const std::exception& failure) {
        visit.report.error = as_error(failure);
        visit.leave();
      }
    });
  }
}

// All connect first, since each node's files name the others. From there on, none waits for
// another.
Reports visit_fleet(const Fleet& fleet, Assignment assignment, Progress& progress,
                    const std::function<void(Visit&, const Assignment&)>& phases) {
  const AgentProgram agent{fleet.agent};
  KnownHosts known_hosts{fleet.root ? std::vector<fs::path>{} : fleet.known_hosts,
                         fleet.confirm_host};
  std::list<Visit> visits;
  std::vector<const Visit*> visit_of(fleet.nodes.size());
  if (fleet.root) visits.emplace_back(nullptr, fleet, known_hosts, progress);
  for (std::size_t i = 0; i < fleet.nodes.size() && !fleet.root; ++i) {
    if (fleet.selected.at(i)) {
      visit_of[i] = &visits.emplace_back(&fleet.nodes[i], fleet, known_hosts, progress);
    }
  }
  on_each(visits, [&](Visit& visit) { visit.connect(agent); });
  throw_if_interrupted();

  std::vector<Sighting> sightings;
  sightings.reserve(fleet.nodes.size());
  for (std::size_t i = 0; i < fleet.nodes.size(); ++i) {
    sightings.push_back(visit_of[i] != nullptr ? visit_of[i]->sighting()
                                               : Sighting{fleet.nodes[i].host});
  }
  assignment.wishes.peers = peers_of(sightings, assignment.wishes.head, this_machine_identity());
  on_each(visits, [&](Visit& visit) {
    phases(visit, assignment);
    visit.leave();
  });
  if (interrupted()) {
    throw Error{Code::Interrupted, "interrupted; a node that had begun its changes finishes them",
                "run the same command again to resume"};
  }

  Reports reports;
  for (Visit& visit : visits) reports.push_back(std::move(visit.report));
  return reports;
}

}  // namespace

Reports set_up_nodes(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  return visit_fleet(fleet, assignment, progress, [](Visit& visit, const Assignment& placed) {
    visit.assess(placed, "setup");
    visit.stage(placed);
    visit.apply();
    visit.confirm_login();
    visit.confirm_limits();
  });
}

Reports preview_setup(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  return visit_fleet(fleet, assignment, progress, [](Visit& visit, const Assignment& placed) {
    visit.assess(placed, "dry-run");
  });
}

Reports read_status(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  return visit_fleet(fleet, assignment, progress, [](Visit& visit, const Assignment& placed) {
    visit.read_misses();
    visit.assess(placed, "status");
    visit.confirm_limits();
  });
}

Reports read_misses(const Fleet& fleet, Progress& progress) {
  return visit_fleet(fleet, {}, progress,
                     [](Visit& visit, const Assignment&) { visit.read_misses(); });
}

Reports roll_back_nodes(const Fleet& fleet, OnEdited on_edited, Progress& progress) {
  return visit_fleet(fleet, {}, progress,
                     [&](Visit& visit, const Assignment&) { visit.roll_back(on_edited); });
}

}  // namespace airgap
