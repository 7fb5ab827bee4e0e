#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace airgap {

// Tells a program that is slow from one that hangs, by the processor time of it and its children.
class StallWatch {
 public:
  StallWatch(pid_t pid, std::chrono::seconds longest_stall)
      : pid_(pid), longest_stall_(longest_stall) {}

  // Call often. Returns whether the program has advanced since the last look.
  bool look(bool has_written);
  bool is_stalled() const { return Clock::now() - advanced_ > longest_stall_; }

 private:
  using Clock = std::chrono::steady_clock;

  pid_t pid_;
  std::chrono::milliseconds longest_stall_;
  Clock::time_point advanced_ = Clock::now(), sampled_ = advanced_;
  std::chrono::milliseconds used_{0};
};

}  // namespace airgap
