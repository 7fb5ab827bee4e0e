#include "node-setup/setup/fleet_session.hpp"

#include <condition_variable>
#include <future>
#include <thread>

#include "core/address.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

bool answers_ping(Visit& visit) try {
  visit.link().ask_within(kLongestNodeSilence, {{"request", "ping"}});
  return true;
} catch (const std::exception&) {
  return false;  // Its next request, if there is one, reports that.
}

}  // namespace

Crew::Crew(const Fleet& fleet, Progress& progress)
    : fleet_(fleet),
      access_(fleet.ssh, fleet.person),
      agents_(fleet.agents.begin(), fleet.agents.end()) {
  std::vector<const Visit*> visit_of(fleet.nodes.size());
  if (fleet.root) visits_.emplace_back(nullptr, fleet, access_, progress);
  for (std::size_t i = 0; i < fleet.nodes.size() && !fleet.root; ++i) {
    if (fleet.selected.at(i))
      visit_of[i] = &visits_.emplace_back(&fleet.nodes[i], fleet, access_, progress);
  }
  AgentSpread spread{visits_.size() > 1 ? fleet.relay_port : std::uint16_t{0}};
  each([&](Visit& visit) { visit.connect(agents_, spread); });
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
  std::mutex mutex;
  std::condition_variable all_done;
  auto busy =
      std::ranges::count_if(visits_, [](const Visit& visit) { return !visit.report.error; });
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
      std::unique_lock lock{mutex};
      if (--busy == 0) all_done.notify_all();
      // Its agent must outlast the slowest node, which may be pulling from it.
      while (!visit.report.error &&
             !all_done.wait_for(lock, kLongestHeadSilence / 3, [&] { return busy == 0; })) {
        lock.unlock();
        if (!answers_ping(visit)) return;
        lock.lock();
      }
    });
  }
  threads.clear();
  if (interrupted()) {
    throw Error{Code::Interrupted,
                "interrupted; a node that had begun its changes finishes or undoes them",
                "run the same command again to resume"};
  }
}

void Crew::stand_by(const std::function<void()>& work) {
  auto done = std::async(std::launch::async, work);
  while (done.wait_for(kLongestHeadSilence / 3) != std::future_status::ready) each(answers_ping);
  done.get();
}

std::vector<const Node*> Crew::bystanders() const {
  std::set<const Node*> passed_over;
  for (const Visit& visit : visits_) {
    if (!visit.report.error || !visit.sighting().greeting) passed_over.insert(visit.node());
  }
  std::vector<const Node*> nodes;
  for (const Node& node : fleet_.nodes) {
    if (!fleet_.root && !passed_over.contains(&node)) nodes.push_back(&node);
  }
  return nodes;
}

std::unique_ptr<Visit> Crew::visit_aside(const Node& node) {
  auto visit = std::make_unique<Visit>(&node, fleet_, access_, no_progress_);
  AgentSpread from_head{0};
  visit->connect(agents_, from_head);
  return visit;
}

Assignment Crew::inform(Assignment assignment) const {
  Wishes& wishes = assignment.wishes;
  wishes.peers = peers_of(sightings_, wishes.head, this_machine_identity());
  for (const auto& sighting : sightings_) {
    if (!sighting.greeting) continue;
    for (const auto& range : sighting.greeting->cluster.ranges)
      add_once(wishes.cluster_ranges, range);
    for (const auto& address : sighting.greeting->cluster.host_ips)
      add_once(wishes.host_ips, address);
  }
  for (const auto& sighting : sightings_) {
    if (sighting.greeting)
      widen_to_cover(wishes.cluster_ranges, sighting.greeting->cluster.pod_ips);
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
