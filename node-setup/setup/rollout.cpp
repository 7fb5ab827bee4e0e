#include "node-setup/setup/rollout.hpp"

#include <algorithm>

#include "node-setup/relay/delivery.hpp"
#include "node-setup/setup/firewalls.hpp"

namespace airgap {
namespace {

bool any_lacks_blobs(Crew& crew) {
  return std::ranges::any_of(crew.visits(), [](const Visit& visit) {
    return !visit.report.error && !visit.missing_blobs().empty();
  });
}

}  // namespace

Reports set_up_nodes(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  // Later than every earlier run, also when this machine's clock was set back.
  const std::uint64_t run = std::max<std::uint64_t>(time_ms(), crew.newest_run() + 1);
  crew.each([&](Visit& visit) { visit.assess(informed, "setup"); });
  std::optional<Delivery> delivery;
  if (any_lacks_blobs(crew)) delivery.emplace(crew, informed, fleet.relay_port);
  crew.each([&](Visit& visit) {
    try {
      visit.prepare(run);
      if (delivery) delivery->fill(visit);
      visit.stage();
      visit.apply(run);
      visit.confirm_login();
      visit.drop_old_content();
    } catch (const std::exception&) {
      if (delivery) delivery->lose(visit);
      throw;
    }
  });
  if (delivery) {
    crew.each([&](Visit& visit) { delivery->check_store_if_accused(visit); });
    delivery->add_notes();
  }
  crew.each([&](Visit& visit) {
    visit.count_pods(informed);
    visit.prove();
  });
  // A rack that does without these ports is told once, and not at each run.
  const bool changed = std::ranges::any_of(
      crew.visits(), [](const Visit& visit) { return visit.report.changes_made; });
  if (changed || informed.wishes.needs_open_ports())
    require_open_ports(crew, informed.wishes, assignment.bundle != nullptr ? fleet.relay_port : 0);
  return crew.finish();
}

Reports preview_setup(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  crew.each([&](Visit& visit) {
    visit.assess(informed, "dry-run");
    visit.count_pods(informed);
  });
  if (any_lacks_blobs(crew)) const HeadSupply refuses_a_delta_with_no_base{crew, informed};
  return crew.finish();
}

Reports read_status(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  crew.each([&](Visit& visit) {
    visit.read_misses();
    visit.assess(informed, "status");
    if (informed.verify) visit.remove_damaged_blobs();
    if (!visit.report.damaged.empty()) visit.assess(informed, "status");
    visit.count_pods(informed);
    visit.prove();
  });
  if (informed.wishes.needs_open_ports()) require_open_ports(crew, informed.wishes, 0);
  return crew.finish();
}

Reports read_misses(const Fleet& fleet, Progress& progress) {
  Crew crew{fleet, progress};
  crew.each([](Visit& visit) { visit.read_misses(); });
  return crew.finish();
}

Reports remove_from_nodes(const Fleet& fleet, const Wishes& wishes, const RollbackChoices& choices,
                          Progress& progress) {
  Crew crew{fleet, progress};
  crew.each([&](Visit& visit) { visit.remove_all(wishes.store_dir, choices); });
  return crew.finish();
}

// A node that the last setup did not change keeps what an earlier one gave it.
Reports roll_back_nodes(const Fleet& fleet, const RollbackChoices& choices, Progress& progress) {
  Crew crew{fleet, progress};
  const std::uint64_t run = crew.newest_run();
  crew.each([&](Visit& visit) {
    if (visit.greeting().last_run == run) visit.roll_back(choices);
  });
  return crew.finish();
}

}  // namespace airgap
