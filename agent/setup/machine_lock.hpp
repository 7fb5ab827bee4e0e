#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "core/fd.hpp"

namespace airgap {

// One setup or rollback works on a machine at a time. Its locks are on folders that are always
// there, so they leave nothing behind.

// Throws Code::Busy while another head is at work. A run whose head is gone is waited for, and
// `on_wait` is told so.
Fd take_machine_lock(const fs::path& root, const std::function<void()>& on_wait);

// For whoever holds this machine's lock with no head: tells the next run that it is worth the wait.
Fd mark_as_winding_down();

// Watches the agent's input while it is too busy to read, and sets that mark when the head hangs
// up.
class HeadWatch {
 public:
  HeadWatch();
  bool head_is_gone() const { return gone_; }

 private:
  std::atomic<bool> gone_ = false;
  Fd mark_, stop_;
  std::jthread watcher_;
};

}  // namespace airgap
