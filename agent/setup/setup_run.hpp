#pragma once

#include "agent/relay/receiver.hpp"
#include "agent/setup/live_machine.hpp"
#include "agent/setup/machine_lock.hpp"
#include "settings/reports.hpp"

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

  // False when the store lacks it; `assess` then brings it.
  bool find_manifest(const nlohmann::json& request);
  // "purpose" is "setup", "dry-run" or "status". Only the first may lead to a change.
  Assessment assess(const nlohmann::json& request);
  nlohmann::json join_relay(const nlohmann::json& request);
  void prepare(const nlohmann::json& request);
  void receive(std::chrono::milliseconds interval);
  void stage();
  std::string apply(
      const nlohmann::json& request);  // Returns the bundle that the mirror then serves.
  void confirm();                      // Ends a probation.
  void undo_unconfirmed();             // At the end of the session.
  Proofs prove(const Login& login);
  nlohmann::json drop_old();
  Strings remove_damaged();
  Undone roll_back_last(const nlohmann::json& request);
  Undone remove(const nlohmann::json& request);

 private:
  void lock();
  void announce(const std::string& doing);
  Undone undo(OnEdited on_edited);
  void add_absent_debs();
  void receive_wishes(const nlohmann::json& request);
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
  Supplies supplies_;
  LiveMachine live_machine_{supplies_};
  MountedMachine mounted_machine_{tree_, supplies_};
  Facts facts_;
  std::vector<Change> changes_;
  std::future<void> prepared_;
};

}  // namespace airgap
