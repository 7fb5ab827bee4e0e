#pragma once

#include <deque>

#include "bundler/git/entry.hpp"
#include "skypilot/task/pod_files.hpp"
#include "skypilot/task/report.hpp"

namespace airgap {

// What a subshell gets a copy of.
struct ShellState {
  ShellVariables variables;
  std::string folder{kTaskWorkdir};
  Strings activated;  // Environments, the innermost last.
};

struct ShellScript {
  ShellSource source;
  ShellProgram program;
};

// Sets a value until the end of the scope.
template <typename T>
class ShellScoped {
 public:
  ShellScoped(T& place, T value) : place_(place), before_(std::move(place)) {
    place_ = std::move(value);
  }
  ShellScoped(const ShellScoped&) = delete;
  ShellScoped& operator=(const ShellScoped&) = delete;
  ~ShellScoped() { place_ = std::move(before_); }

 private:
  T& place_;
  T before_;
};

struct TaskClone {
  GitEntry entry;  // What is checked out now.
  std::string folder;
  std::map<std::string, std::string> local_names;  // Such as FETCH_HEAD, with the revision of each.
};

// All that is known at one point of a task's scripts.
struct TaskScan {
  explicit TaskScan(const std::filesystem::path& task_folder)
      : files(task_folder, report.awaits_repository) {}

  ScanTerms terms;
  ShellBudget budget;
  TaskReport report{budget};
  TaskPodFiles files;
  std::map<std::string, TaskClone> clones;  // By folder.
  ShellState state;
  std::deque<ShellScript> scripts;  // Kept, as their functions outlive them.
  std::map<std::string, std::pair<const ShellScript*, const ShellNode*>> functions;
  std::set<int> ignored_lines;  // Of the task's file, by a YAML comment.
  std::string task_file;
  Strings own_ollama_models;  // From `ollama create` and `ollama cp`.
  Strings conda_channels;     // From `conda config`.
  int depth = 0;
  bool feeds_shell = false;  // What is printed now will be run.
  bool repeats = false;      // In a loop or a function, where a word has several values.
  bool saw_node_address = false;

  std::string path_of(const std::string& path) const { return task_pod_path(state.folder, path); }
  std::string variable(const std::string& name) const;  // Empty when it is not set.
  bool reaches(
      const std::string& url) const;  // Whether a pod can fetch it as written, once bundled.
  ShellState copy_of_state();
  std::optional<ShellSource> read(const std::string& path);

  std::string active() const { return state.activated.empty() ? "" : state.activated.back(); }
  // The name of the environment in a folder.
  std::string environment_at(const std::string& prefix) const;
  // The environment that a program such as `pip`, `python3.11` or `venv/bin/pip` works in.
  std::string environment_of(const std::string& program);
  bool has_environment(const std::string& name) const;
  // The reference holds until the next call of this or the one below.
  TaskEnvironment& environment(const std::string& name);
  // Starts afresh, unless the environment already has this Python.
  TaskEnvironment& create_environment(const std::string& name, const std::string& python);
};

// "3.11" from "3.11.4", "python3.11" or "python=3.11.*"; empty for a range or anything else.
std::string task_python_in(std::string_view text);

// Reads a script in the current shell.
void follow_script(TaskScan& scan, ShellSource source);
void follow_function(TaskScan& scan, const TaskCall& call);
// Hands a command to the reader of its program.
void follow_command(TaskScan& scan, const TaskCall& call);
// Drops sudo, env and the like, and sets the variables that they name.
TaskCall without_wrappers(TaskCall call, ShellVariables& variables);
// Whether the command runs its standard input, or the output of a command among its arguments.
bool runs_its_input(const TaskCall& call);
bool runs_a_substitution(const TaskCall& call);

}  // namespace airgap
