#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>

#include "core/error.hpp"
#include "core/fd.hpp"
#include "core/text.hpp"

namespace airgap {

// A program and its arguments; no shell is involved.
struct Command {
  Strings argv;
  // Changes to the inherited environment; nullopt removes a variable.
  std::map<std::string, std::optional<std::string>> environment;
  bool inherit_environment = true;
  fs::path directory;
  std::string input;
  std::optional<std::chrono::seconds> timeout;
  // How long the program may go with no output and no CPU use by it or its children.
  std::optional<std::chrono::seconds> longest_stall;
  std::function<void()> on_progress;
};

struct Outcome {
  int status = 0;  // 128 plus the number of a fatal signal.
  std::string out, err;
  bool ok() const { return status == 0; }
  // The end of the program's output, for an error's cause.
  std::string complaint() const;
};

// A running program in a process group of its own, with pipes on its three streams.
// The group is killed unless the program was waited for.
class Child {
 public:
  // If `socket` is given, it replaces the pipes `in` and `out`.
  explicit Child(const Command& command, const Fd& socket = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  int wait();

  Fd in, out, err;

 private:
  pid_t pid_ = -1;
};

// Throws when the program cannot start or overruns its timeout, and on Ctrl-C.
Outcome run(const Command& command);

// Returns standard output. A non-zero status throws `code`, with the program's error message.
std::string run_checked(const Command& command, Code code, std::string remedy);

std::optional<fs::path> find_on_path(std::string_view program);

// Unset and empty are the same.
std::optional<std::string> environment_value(const char* name);

}  // namespace airgap
