#include "node-setup/setup/rollout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "node-setup/relay/delivery.hpp"
#include "node-setup/setup/firewalls.hpp"

namespace airgap {
namespace {

bool any_lacks_blobs(FleetSession& sessions) {
  return std::ranges::any_of(sessions.all(), [](const NodeSession& session) {
    return !session.report.error && !session.missing_blobs().empty();
  });
}

// Empty unless a node switched from this bundle to another after the bundle's file was written.
std::string later_generation_of(FleetSession& sessions, const Assignment& assignment) {
  const NodeSession* newest = nullptr;
  for (const NodeSession& session : sessions.all()) {
    const bool has_left = !session.report.error && assignment.bundle_time_ms &&
                          session.replaced_by_run() > *assignment.bundle_time_ms;
    if (has_left &&
        (newest == nullptr || session.greeting().last_run > newest->greeting().last_run))
      newest = &session;
  }
  return newest != nullptr ? newest->report.generation : "";
}

}  // namespace

Reports set_up_nodes(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  FleetSession sessions{fleet, progress};
  const Assignment informed = sessions.inform(assignment);
  // Later than every earlier run, also when this machine's clock was set back.
  const std::uint64_t run = std::max<std::uint64_t>(time_ms(), sessions.newest_run() + 1);
  sessions.each([&](NodeSession& session) { session.assess(informed, Purpose::Setup); });
  std::optional<Delivery> delivery;
  if (any_lacks_blobs(sessions)) delivery.emplace(sessions, informed, fleet.relay_port);
  sessions.each([&](NodeSession& session) {
    try {
      session.prepare(run);
      if (delivery) delivery->fill(session);
      session.stage();
      session.apply(run);
      session.confirm_login();
      session.drop_old_content();
    } catch (const std::exception&) {
      if (delivery) delivery->lose(session);
      throw;
    }
  });
  if (delivery) {
    sessions.each([&](NodeSession& session) { delivery->check_store_if_suspect(session); });
    delivery->add_notes();
  }
  sessions.each([&](NodeSession& session) {
    session.count_pods(informed);
    session.prove();
  });
  // If the ports are optional, check them only after a change, so the note is not repeated.
  const bool changed = std::ranges::any_of(
      sessions.all(), [](const NodeSession& session) { return session.report.changes_made; });
  if (changed || informed.wishes.needs_open_ports())
    require_open_ports(sessions, informed.wishes,
                       assignment.bundle != nullptr ? fleet.relay_port : 0);
  return sessions.finish();
}

Reports preview_setup(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  FleetSession sessions{fleet, progress};
  const Assignment informed = sessions.inform(assignment);
  sessions.each([&](NodeSession& session) {
    session.assess(informed, Purpose::DryRun);
    session.count_pods(informed);
  });
  if (any_lacks_blobs(sessions)) const HeadSupply refuses_a_delta_with_no_base{sessions, informed};
  return sessions.finish();
}

Reports read_status(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  FleetSession sessions{fleet, progress};
  Assignment informed = sessions.inform(assignment);
  sessions.each([&](NodeSession& session) {
    session.read_misses();
    session.assess(informed, Purpose::Status);
  });
  const std::string later = later_generation_of(sessions, informed);
  if (!later.empty()) informed = {informed.wishes, nullptr, true, informed.verify};
  sessions.each([&](NodeSession& session) {
    if (!later.empty()) {
      session.assess(informed, Purpose::Status);
      session.report.later_generation = later;
    }
    if (informed.verify) session.remove_damaged_blobs();
    if (!session.report.damaged.empty()) session.assess(informed, Purpose::Status);
    if (!later.empty()) {
      session.report.notes.push_back(
          fmt::format("the rack has gone on from {} to the bundle {:.12}, and is judged by that",
                      assignment.bundle->path().string(), later));
    }
    if (session.report.lost_misses) session.report.notes.emplace_back(kLostMissesNote);
    session.count_pods(assignment);
    session.prove();
  });
  if (informed.wishes.needs_open_ports()) require_open_ports(sessions, informed.wishes, 0);
  return sessions.finish();
}

Reports read_misses(const Fleet& fleet, Progress& progress) {
  FleetSession sessions{fleet, progress};
  sessions.each([](NodeSession& session) { session.read_misses(); });
  return sessions.finish();
}

Reports remove_from_nodes(const Fleet& fleet, const Wishes& wishes, const RollBack& choices,
                          Progress& progress) {
  FleetSession sessions{fleet, progress};
  sessions.each(
      [&](NodeSession& session) { session.remove_all({choices.keep_edited, wishes.store_dir}); });
  return sessions.finish();
}

// Rolls back only the nodes that the newest setup changed; the others keep their earlier setup.
Reports roll_back_nodes(const Fleet& fleet, const RollBack& choices,
                        const std::function<bool(const RollbackPlan&)>& approve,
                        Progress& progress) {
  FleetSession sessions{fleet, progress};
  RollbackPlan plan{sessions.newest_run()};
  for (const NodeSession& session : sessions.all()) {
    if (session.report.error) {
      plan.silent_hosts.push_back(session.report.host);
    } else if (session.greeting().last_run == plan.run) {
      plan.hosts.push_back(session.report.host);
    }
  }
  const bool approved = plan.run == 0 || approve(plan);
  sessions.each([&](NodeSession& session) {
    if (!has(plan.hosts, session.report.host)) return;
    if (approved) return session.roll_back({choices.keep_edited, choices.without_bundle, plan.run});
    throw Error{Code::Unreachable,
                "nothing was rolled back, as the last setup may have changed only what does not "
                "answer: " +
                    join(plan.silent_hosts, ", "),
                "run this again when all nodes answer, or name those to roll back with --limit"};
  });
  return sessions.finish();
}

}  // namespace airgap
