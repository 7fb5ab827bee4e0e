#pragma once

#include "agent/relay/receiver.hpp"
#include "agent/setup/live_machine.hpp"
#include "agent/setup/machine_lock.hpp"
#include "protocol/setup.hpp"

namespace airgap {

// What the agent holds from the check of a setup to its changes.
class SetupRun {
 public:
  SetupRun(PipeStream& stream, Messages& messages, const std::optional<fs::path>& root)
      : stream_(stream), messages_(messages), tree_(root.value_or("/")), live_(!root) {}

  const Tree& tree() const { return tree_; }
  bool is_live() const { return live_; }
  Machine& machine() { return live_ ? static_cast<Machine&>(live_machine_) : mounted_machine_; }
  Fd take_lock();

  bool answer(const FindManifest& request);
  Assessment answer(const Assess& request);
  RelayEntry answer(const JoinRelay& request);
  void answer(const PrepareSetup& request);
  void answer(const ReceiveBlobs& request);
  void answer(const StageBundle& request);
  std::string answer(const Apply& request);
  void answer(const ConfirmSetup& request);
  Proofs answer(const Prove& request);
  Dropped answer(const DropOldContent& request);
  Strings answer(const RemoveDamagedBlobs& request);
  Undone answer(const RollBack& request);
  Undone answer(const RemoveAll& request);

  void undo_unconfirmed();  // At the end of the session.

 private:
  void lock();
  void announce(const std::string& doing);
  void tell_of_progress();
  Undone undo(OnEdited on_edited);
  void add_absent_debs();
  void make_changes(Journal& journal, bool on_probation);
  void receive_wishes(const Assess& request);
  Facts gather_facts(Strings& notes, bool records_misses) const;
  std::string installed_generation() const;

  PipeStream& stream_;
  Messages& messages_;
  Tree tree_;
  bool live_;
  bool on_probation_ = false, is_guarded_ = false;
  std::optional<HeadWatch> head_watch_;
  Fd lock_;
  std::optional<Content> content_;
  std::optional<Receiver> receiver_;
  std::chrono::steady_clock::time_point announced_;
  Supplies supplies_{.on_progress = [this] { tell_of_progress(); }};
  LiveMachine live_machine_{supplies_};
  MountedMachine mounted_machine_{tree_, supplies_};
  Facts facts_;
  std::vector<Change> changes_;
  std::future<void> prepared_;
};

}  // namespace airgap
