#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/progress.hpp"

namespace airgap {

// Breaks long lines between words. Indented ones are listings, and stay whole.
std::string wrap_prose(std::string_view text, std::size_t columns);

// Progress on standard error: bars on a terminal, plain lines elsewhere.
class Console : public Progress {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void step(std::string_view task, std::string_view doing, std::uint64_t total_bytes) override;
  void advance(std::string_view task, std::uint64_t more_bytes) override;
  void finish(std::string_view task) override;
  void warn(std::string_view message) override;

  void say(std::string_view line);
  // False without asking when there is no terminal.
  bool confirm(std::string_view question);
  // What is typed does not show. Absent without asking when there is no terminal.
  std::optional<std::string> ask_unseen(std::string_view question);
  static bool can_ask();
  static bool is_terminal();
  static std::string fitted(std::string_view text);  // Wrapped, on a terminal.

 private:
  using Clock = std::chrono::steady_clock;
  struct Task {
    std::string name, doing;
    std::uint64_t total_bytes = 0, done_bytes = 0;
    Clock::time_point started, last_told;
  };
  Task* find(std::string_view name);
  std::string ask(std::string_view prompt);
  std::string erasure();
  void draw();

  bool terminal_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::vector<Task> tasks_;
  std::size_t lines_drawn_ = 0;
  bool asking_ = false;
  std::jthread painter_;
};

}  // namespace airgap
