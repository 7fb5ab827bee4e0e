#include "agent/setup/probation.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "agent/setup/live_machine.hpp"
#include "agent/setup/machine_lock.hpp"
#include "agent/setup/undo.hpp"
#include "core/log.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

// Time for the agent's child programs to end, and for a head that reconnects to undo the setup.
constexpr std::chrono::seconds kGuardGrace{30};

constexpr const char* kUndoUnit = "/etc/systemd/system/sky-airgap-undo.service";
constexpr const char* kUndoUnitLink =
    "/etc/systemd/system/multi-user.target.wants/sky-airgap-undo.service";
// No other unit waits for this one, so it can restart any of them without a deadlock.
constexpr const char* kUndoUnitText = R"([Unit]
Description=Undo a setup of sky-airgap that no fresh login confirmed
RequiresMountsFor={}

[Service]
ExecStart={} undo-at-boot
)";

bool is_pending(std::uint64_t run) {
  const Journal journal{Tree{}};
  return journal.pending() && journal.last_run() == run;
}

// The caller holds the machine's lock.
void undo_without_head() {
  const Fd mark = mark_as_winding_down();
  log_warning("undoing a setup that no fresh login confirmed");
  const Supplies none;
  LiveMachine machine{none};
  Undone undone = undo_setup(Tree{}, machine, OnEdited::Keep);
  renew_sshd_after(undone);
  for (const auto& failure : undone.failures) log_warning(failure);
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
  if (const Fd held = await_machine_lock(); !is_pending(run)) return disarm_undo_at_boot(Tree{});
  std::this_thread::sleep_for(kGuardGrace);
  const Fd held = await_machine_lock();
  if (is_pending(run)) undo_without_head();
}

void arm_undo_at_boot() {
  const Tree tree;
  fs::create_directories(fs::path{kUndoUnitLink}.parent_path());
  tree.put(kUndoUnit, Entry{.bytes = fmt::format(fmt::runtime(kUndoUnitText), kStateDir,
                                                 installed_agent_path())});
  tree.put(kUndoUnitLink, Entry{Entry::Kind::Symlink, kUndoUnit});
}

void disarm_undo_at_boot(const Tree& tree) {
  if (Journal{tree}.pending()) return;
  for (const fs::path path : {kUndoUnitLink, kUndoUnit}) {
    if (tree.read(path)) tree.put(path, std::nullopt);
    tree.remove_staged_in(path.parent_path());
  }
}

void run_undo_at_boot() {
  const Fd held = await_machine_lock();
  if (Journal{Tree{}}.pending()) undo_without_head();
  disarm_undo_at_boot(Tree{});
}

}  // namespace airgap
