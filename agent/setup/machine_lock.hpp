#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "core/fd.hpp"

namespace airgap {

// One setup or rollback works on a machine at a time. The lock of a running system is a file in
// /run. That of a mounted one is on its top folder, and so leaves nothing behind.

// Throws Code::Busy while another head is at work. A run whose head is gone is waited for, and
// `on_wait` is told so.
Fd take_machine_lock(const fs::path& root, const std::function<void()>& on_wait);
// For the running system, however long it takes.
Fd await_machine_lock();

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
