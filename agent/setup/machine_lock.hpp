#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "core/fd.hpp"

namespace airgap {

// One setup or rollback works on a machine at a time. The lock of a running system is a file in
// /run. A mounted system is locked by its top folder, which leaves no file behind.

// Throws Code::Busy while another head is at work. If the lock's holder has lost its head, calls
// `on_wait` and waits for the holder to finish.
Fd take_machine_lock(const fs::path& root, const std::function<void()>& on_wait);
// Waits for the running system's lock, with no timeout.
Fd await_machine_lock();

// For a lock holder that has lost its head: tells the next run to wait instead of failing.
Fd mark_as_winding_down();

// Watches the agent's input while the agent is too busy to read it. Calls mark_as_winding_down when
// the head disconnects.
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
