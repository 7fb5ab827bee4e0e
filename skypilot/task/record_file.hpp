#pragma once

#include "core/fd.hpp"
#include "skypilot/task/scan.hpp"

namespace airgap {

enum class TaskEnding : std::uint8_t { Finished, Ready, TimeLimit, Failed };
std::string_view name_of(TaskEnding ending);

// What one line of a task fetched. Entries are as the lists of airgap.yaml take them.
struct RecordedLine {
  std::string text;
  std::string python;  // For `pip`; empty for the image's own.
  // By the name of the list. `not_bundled` has the URLs that gave the task nothing even online.
  std::map<std::string, WantedList> lists;
};

// What `task record` saw of one task.
struct TaskRecord {
  std::string fingerprint;
  TaskEnding ending = TaskEnding::Finished;
  std::vector<RecordedLine> lines;
  Strings not_run;  // The commands that the scan cannot read, and that did not run to their end.
};

fs::path record_path_of(const fs::path& task_file);
std::string record_text(const std::vector<TaskRecord>& records);
// One for each task of the file; empty when it has no record. Throws Code::Config.
std::vector<TaskRecord> read_records_of(const fs::path& task_file);

}  // namespace airgap
