#pragma once

#include "skypilot/bundle/request.hpp"
#include "skypilot/sandbox/task_run.hpp"

namespace airgap {

// What airgap.yaml says of the pods.
struct RecordingSite {
  BundleRequest bundle;
  SkyRequest sky;
  fs::path lock_file;  // Its pins spare a second pod image. It is only read, and may be absent.
  fs::path tools_dir;
  Strings allowed_hosts;
};

// Runs the file's tasks online, and then writes the record beside it. On any failure, it writes
// nothing.
std::vector<TaskRecord> record_task_file(const fs::path& file, const RecordingSite& site,
                                         const SandboxOptions& options, Progress& progress);

}  // namespace airgap
