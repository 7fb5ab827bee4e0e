#pragma once

#include "skypilot/task/scan.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {

struct TaskScript {
  std::string name;  // "setup" or "run"
  std::string text;
  std::vector<int> file_lines;  // Where each of its lines starts in the task's file.
};

struct TaskMount {
  std::string path;  // In the pod.
  fs::path source;
  Origin origin;
  std::string written;  // The source, as the task has it.
};

// One task of a file, as `task record` and `task rehearse` run it.
struct RunnableTask {
  fs::path file;
  TaskNeeds needs;  // As the scan reads them under mirror_https, with no repository at hand.
  // Changes with the scripts, the envs, the image, the mounts and the local files that the scan
  // reads.
  std::string fingerprint;
  std::map<std::string, std::string> envs;
  // With the envs that have no value. A value is what the file has, and may be empty.
  std::map<std::string, std::string> secrets;
  std::vector<TaskMount> mounts;
  std::vector<TaskScript> scripts;  // In the order in which they run. A git workdir is the first.
  bool wants_gpu = false;
  Strings readiness_probe;  // curl's arguments. Empty unless it is a service.

  // The first of the lines that backslashes join to this one.
  int start_of_line(int line) const;
  int end_of_line(int line) const;  // The last of them.
  // As it may be printed or written down.
  std::string text_of_line(int line) const;
};

// Fills in $NAME and ${NAME}, as SkyPilot does outside the scripts.
std::string with_task_variables(std::string text,
                                const std::map<std::string, std::string>& variables);

// Throws Code::Config.
std::vector<RunnableTask> read_runnable_tasks(const fs::path& file);

}  // namespace airgap
