#include "agent/setup/undo.hpp"

#include "agent/setup/gather.hpp"
#include "agent/setup/live_machine.hpp"
#include "agent/setup/probation.hpp"
#include "agent/store/retention.hpp"
#include "core/proxy_settings.hpp"

namespace airgap {
namespace {

// A rollback may lead to a bundle that is gone. Its mirror is then stopped, not started.
class MachineForUndo : public Machine {
 public:
  MachineForUndo(Machine& real, const Tree& tree) : real_(real), tree_(tree) {}

  void set_kernel_value(const std::string& key, std::uint64_t value) override {
    real_.set_kernel_value(key, value);
  }
  void perform(const Action& action) override {
    const bool needs_bundle = action.verb == Verb::StartMirror || action.verb == Verb::RefreshApt;
    real_.perform(needs_bundle && serves_dropped_bundle(tree_) ? Action{Verb::Stop, {kMirrorUnit}}
                                                               : action);
  }

 private:
  Machine& real_;
  const Tree& tree_;
};

}  // namespace

Undone undo_setup(const Tree& tree, Machine& machine, OnEdited on_edited) {
  MachineForUndo careful{machine, tree};
  Undone undone = roll_back(Journal{tree}, careful, on_edited);
  disarm_undo_at_boot(tree);
  return undone;
}

void renew_sshd_after(Undone& undone) try {
  if (std::ranges::find(undone.changes, "nofile", &Change::setting) == undone.changes.end()) return;
  auto unit = variables_in(lines_of(output_or_nothing(
      {"systemctl", "show", "--property=MainPID,LimitNOFILE,KillMode", kSshUnit})));
  const auto felt = limit_of_process(unit["MainPID"]);
  const auto configured = parse_number(unit["LimitNOFILE"]);
  if (felt && configured && felt->hard != *configured && unit["KillMode"] == "process")
    restart_unit(kSshUnit);
} catch (const Error& error) {
  undone.failures.push_back("could not restart sshd: " + error.cause);
}

}  // namespace airgap
