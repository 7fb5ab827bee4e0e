#pragma once

#include <chrono>

#include "agent/store/content.hpp"
#include "settings/engine/apply.hpp"

namespace airgap {

// The inputs that a setup's actions need. A rollback's actions need none of them.
struct Supplies {
  const Content* content = nullptr;
  Wishes wishes;
  std::chrono::milliseconds clock_skew{0};
  std::function<void()> on_progress = [] {};  // Called during a long action.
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

// A mounted system. Its journal may list actions from when it was running; only actions on files
// are carried out.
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
