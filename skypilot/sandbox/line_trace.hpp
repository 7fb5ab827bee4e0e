#pragma once

#include <mutex>

#include "skypilot/task/runnable.hpp"

namespace airgap {

// The commands that a task ran.
class CommandsRun {
 public:
  void add(int line, const std::string& command);
  // A guard on the same line may have kept it from running, so its first words count too.
  bool includes(const TaskCommand& command) const;

 private:
  std::map<int, std::set<std::string>> by_line_;
};

// Follows a task through its file, by what the trap of sandbox.sh writes. Any thread may call.
class LineTrace {
 public:
  explicit LineTrace(Fd pipe) : pipe_(std::move(pipe)) {}

  int pipe() const { return pipe_.get(); }
  void follow(const TaskScript& script);
  // Where the latest command starts in the task's file; 0 before the first.
  int current();
  CommandsRun commands_run();

 private:
  void take(const std::string& report);

  Fd pipe_;
  std::mutex mutex_;
  std::string pending_;
  Strings texts_;
  std::vector<int> file_lines_;
  int current_ = 0;
  CommandsRun commands_run_;
};

}  // namespace airgap
