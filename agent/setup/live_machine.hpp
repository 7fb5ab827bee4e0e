#pragma once

#include <chrono>

#include "agent/store/content.hpp"
#include "settings/engine/apply.hpp"

namespace airgap {

// What the actions of a setup draw on. Those of a rollback need none of it.
struct Supplies {
  const Content* content = nullptr;
  Wishes wishes;
  std::chrono::milliseconds clock_skew{0};
  std::function<void()> on_progress = [] {};  // Of a long action.
};

void restart_unit(const std::string& unit);

// The running system that the agent is on.
class LiveMachine : public Machine {
 public:
  explicit LiveMachine(const Supplies& supplies) : supplies_(supplies) {}

  void set_kernel_value(const std::string& key, std::uint64_t value) override;
  void perform(const Action& action) override;

 private:
  const Content& content() const;

  const Supplies& supplies_;
};

// A mounted system. A journal from the time when it was running may name effects; only those
// on files happen.
class MountedMachine : public Machine {
 public:
  MountedMachine(const Tree& tree, const Supplies& supplies) : tree_(tree), supplies_(supplies) {}

  void set_kernel_value(const std::string& key, std::uint64_t value) override;
  void perform(const Action& action) override;

 private:
  const Tree& tree_;
  const Supplies& supplies_;
};

}  // namespace airgap
