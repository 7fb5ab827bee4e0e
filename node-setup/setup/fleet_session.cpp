#include "node-setup/setup/fleet_session.hpp"

#include <condition_variable>
#include <future>
#include <thread>

#include "core/address.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

bool answers_ping(NodeSession& session) try {
  session.ask(Ping{});
  return true;
} catch (const std::exception&) {
  return false;  // The session's next request, if any, reports the failure.
}

}  // namespace

FleetSession::FleetSession(const Fleet& fleet, Progress& progress) : fleet_(fleet) {
  std::vector<const NodeSession*> session_of(fleet.nodes.size());
  if (fleet.root) sessions_.emplace_back(nullptr, fleet, progress);
  for (std::size_t i = 0; i < fleet.nodes.size() && !fleet.root; ++i) {
    if (fleet.selected.at(i))
      session_of[i] = &sessions_.emplace_back(&fleet.nodes[i], fleet, progress);
  }
  AgentSpread spread{sessions_.size() > 1 ? fleet.relay_port : std::uint16_t{0}};
  each([&](NodeSession& session) { session.connect(spread); });
  for (std::size_t i = 0; i < fleet.nodes.size(); ++i) {
    found_nodes_.push_back(session_of[i] != nullptr ? session_of[i]->as_found()
                                                    : FoundNode{fleet.nodes[i].host});
  }
  drop_implied_head_if_listed();
  require_distinct_machines();
}

void FleetSession::drop_implied_head_if_listed() {
  // The head that the config implies may be among the listed nodes, under a name.
  if (sessions_.empty() || sessions_.front().node() == nullptr ||
      !sessions_.front().node()->implied)
    return;
  const std::string& head = sessions_.front().node()->host;
  if (std::any_of(found_nodes_.begin() + 1, found_nodes_.end(),
                  [&](const FoundNode& other) { return place(other, head, "").address == head; })) {
    sessions_.front().leave();
    sessions_.pop_front();
    found_nodes_.erase(found_nodes_.begin());
  }
}

// Cloned containers may share an identity, but not their addresses too.
void FleetSession::require_distinct_machines() const {
  std::map<std::pair<std::string, Strings>, std::string> hosts;
  for (const NodeSession& session : sessions_) {
    const Greeting& greeting = session.greeting();
    if (greeting.identity.empty()) continue;
    const auto [first, is_new] =
        hosts.try_emplace({greeting.identity, greeting.addresses}, session.report.host);
    if (is_new) continue;
    throw Error{Code::Config,
                "these are one machine: " + first->second + " and " + session.report.host,
                "list it only once under 'nodes:'"};
  }
}

void FleetSession::each(const std::function<void(NodeSession&)>& work) {
  std::mutex mutex;
  std::condition_variable all_done;
  auto busy = std::ranges::count_if(
      sessions_, [](const NodeSession& session) { return !session.report.error; });
  std::vector<std::jthread> threads;
  // The threads wait for each other, so none begins until all are created.
  std::promise<bool> all_started;
  const std::shared_future<bool> may_begin = all_started.get_future().share();
  const auto attend = [&, may_begin](NodeSession& session) {
    if (!may_begin.get()) return;
    try {
      work(session);
      session.rest();
    } catch (const std::exception& failure) {
      session.report.error = as_error(failure);
      session.leave();
    }
    std::unique_lock lock{mutex};
    if (--busy == 0) all_done.notify_all();
    // Keep this agent alive until all nodes are done, as a slower node may be pulling from it.
    while (!session.report.error &&
           !all_done.wait_for(lock, kLongestHeadSilence / 3, [&] { return busy == 0; })) {
      lock.unlock();
      if (!answers_ping(session)) return;
      lock.lock();
    }
  };
  try {
    for (NodeSession& session : sessions_) {
      if (!session.report.error) threads.emplace_back(attend, std::ref(session));
    }
  } catch (const std::system_error& failure) {
    all_started.set_value(false);
    throw Error{Code::Io, std::string{"cannot start a thread for each node: "} + failure.what(),
                "raise 'ulimit -u' on this machine, or name fewer nodes with --limit"};
  }
  all_started.set_value(true);
  threads.clear();
  if (interrupted()) {
    throw Error{Code::Interrupted,
                "interrupted; a node that had begun its changes finishes or undoes them",
                "run the same command again to resume"};
  }
}

void FleetSession::keep_alive_during(const std::function<void()>& work) {
  auto done = std::async(std::launch::async, work);
  while (done.wait_for(kLongestHeadSilence / 3) != std::future_status::ready) each(answers_ping);
  done.get();
}

std::vector<const Node*> FleetSession::idle_nodes() const {
  std::set<const Node*> passed_over;
  for (const NodeSession& session : sessions_) {
    if (!session.report.error || !session.as_found().greeting) passed_over.insert(session.node());
  }
  std::vector<const Node*> nodes;
  for (const Node& node : fleet_.nodes) {
    if (!fleet_.root && !passed_over.contains(&node)) nodes.push_back(&node);
  }
  return nodes;
}

std::unique_ptr<NodeSession> FleetSession::open_second_session(const Node& node) {
  auto session = std::make_unique<NodeSession>(&node, fleet_, no_progress_);
  AgentSpread from_head{0};
  session->connect(from_head);
  return session;
}

Assignment FleetSession::inform(Assignment assignment) const {
  Wishes& wishes = assignment.wishes;
  wishes.peers = peers_of(found_nodes_, wishes.head, this_machine_identity());
  for (const auto& as_found : found_nodes_) {
    if (!as_found.greeting) continue;
    for (const auto& range : as_found.greeting->cluster.ranges)
      add_once(wishes.cluster_ranges, range);
    for (const auto& address : as_found.greeting->cluster.host_ips)
      add_once(wishes.host_ips, address);
  }
  for (const auto& as_found : found_nodes_) {
    if (as_found.greeting)
      widen_to_cover(wishes.cluster_ranges, as_found.greeting->cluster.pod_ips);
  }
  return assignment;
}

std::uint64_t FleetSession::newest_run() const {
  std::uint64_t newest = 0;
  for (const NodeSession& session : sessions_)
    newest = std::max(newest, session.greeting().last_run);
  return newest;
}

Reports FleetSession::finish() {
  Reports reports;
  for (NodeSession& session : sessions_) {
    session.leave();
    reports.push_back(std::move(session.report));
  }
  return reports;
}

}  // namespace airgap
