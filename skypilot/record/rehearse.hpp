#pragma once

#include "skypilot/sandbox/task_run.hpp"

namespace airgap {

struct RehearsedMiss {
  int line = 0;
  std::string text;  // Of that line.
  std::string what;  // A URL, or an entry such as "pip: six".
  auto operator<=>(const RehearsedMiss&) const = default;
};

struct Rehearsal {
  TaskEnding ending = TaskEnding::Finished;
  std::set<RehearsedMiss> misses;
  std::string failure;  // Empty when the task got as far as it should.
  bool wants_gpu = false;

  bool ok() const { return misses.empty() && failure.empty(); }
};

// Runs each task of the file with nothing but the bundle.
std::vector<Rehearsal> rehearse_task_file(const fs::path& file, const BundleFile& bundle,
                                          const SandboxOptions& options, Progress& progress);

}  // namespace airgap
