#include "agent/probation.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "agent/live_machine.hpp"
#include "agent/machine_lock.hpp"
#include "core/log.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

// Lets the programs that the agent had started end, and a head that is quick do the undoing.
constexpr std::chrono::seconds kGuardGrace{30};

Fd await_machine_lock() {
  Fd root = open_file("/", O_RDONLY);
  check_errno(TEMP_FAILURE_RETRY(::flock(root.get(), LOCK_EX)), "lock", "/");
  return root;
}

bool is_pending(std::uint64_t run) {
  const Journal journal{Tree{}};
  return journal.pending() && journal.last_run() == run;
}

}  // namespace

void start_guard(std::uint64_t run) {
  run_checked({.argv = {"systemd-run", "--quiet", "--collect", "--no-block",
                        fmt::format("--unit=sky-airgap-guard-{}", run), installed_agent_path(),
                        "guard", std::to_string(run)},
               .timeout = std::chrono::seconds{60}},
              Code::ServiceFailed, "see 'journalctl -xe' on that machine");
}

void run_guard(std::uint64_t run) {
  if (const Fd held = await_machine_lock(); !is_pending(run)) return;
  std::this_thread::sleep_for(kGuardGrace);
  const Fd held = await_machine_lock();
  if (!is_pending(run)) return;
  const Fd mark = mark_as_winding_down();
  log_warning("undoing a setup that no fresh login confirmed");
  const Supplies none;
  LiveMachine machine{none};
  for (const auto& failure : roll_back(Journal{Tree{}}, machine, OnEdited::Keep).failures)
    log_warning(failure);
}

}  // namespace airgap
