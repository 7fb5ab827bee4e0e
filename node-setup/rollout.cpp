#include "node-setup/rollout.hpp"

#include "node-setup/crew.hpp"

namespace airgap {

Reports set_up_nodes(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  // Later than every earlier run, also when this machine's clock was set back.
  const std::uint64_t run = std::max<std::uint64_t>(time_ms(), crew.newest_run() + 1);
  crew.each([&](Visit& visit) {
    visit.assess(informed, "setup");
    visit.stage(informed);
    visit.apply(run);
    visit.confirm_login();
    visit.confirm_limits();
    visit.count_pods(informed);
  });
  return crew.finish();
}

Reports preview_setup(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  crew.each([&](Visit& visit) {
    visit.assess(informed, "dry-run");
    visit.count_pods(informed);
  });
  return crew.finish();
}

Reports read_status(const Fleet& fleet, const Assignment& assignment, Progress& progress) {
  Crew crew{fleet, progress};
  const Assignment informed = crew.inform(assignment);
  crew.each([&](Visit& visit) {
    visit.read_misses();
    visit.assess(informed, "status");
    visit.confirm_limits();
    visit.count_pods(informed);
  });
  return crew.finish();
}

Reports read_misses(const Fleet& fleet, Progress& progress) {
  Crew crew{fleet, progress};
  crew.each([](Visit& visit) { visit.read_misses(); });
  return crew.finish();
}

// A node that the last setup did not change keeps what an earlier one gave it.
Reports roll_back_nodes(const Fleet& fleet, OnEdited on_edited, Progress& progress) {
  Crew crew{fleet, progress};
  const std::uint64_t run = crew.newest_run();
  crew.each([&](Visit& visit) {
    if (visit.greeting().last_run == run) visit.roll_back(on_edited);
  });
  return crew.finish();
}

}  // namespace airgap
