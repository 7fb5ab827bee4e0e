#pragma once

#include "core/files.hpp"
#include "core/progress.hpp"
#include "skypilot/sandbox/container.hpp"
#include "skypilot/task/runnable.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {

// Has sandbox.sh, the task's scripts and files, and the pipes `output` and `commands`.
inline constexpr const char* kSandboxDir = "/run/sky-airgap";

// A temporary folder with all that a sandbox mounts: what a node gives its pods, and the task's own
// files.
class SandboxFolder {
 public:
  explicit SandboxFolder(const fs::path& cache_dir);

  // `authority` is what pods would trust under mirror_https. `pythons` are offered beside the
  // bundle's own.
  void add_node_files(const BundleFile& bundle, const std::string& authority,
                      const Strings& pythons);
  // Leaves out, with a warning, what lies outside the task's folder, the current one and
  // `shared_paths`. Returns sandbox.sh's arguments for the rest.
  Strings add_task_files(const RunnableTask& task, const Strings& shared_paths, Progress& progress);
  // The end of a named pipe in kSandboxDir that reads, and never blocks or ends.
  Fd add_pipe(const std::string& name);

  // Makes all readable for the image's user.
  std::vector<SandboxMount> publish() const;

 private:
  fs::path cache_dir_;
  TempDir folder_;
};

// Whether a task's mount may enter the sandbox without --share.
bool is_tasks_own(const fs::path& source, const fs::path& task_file);

}  // namespace airgap
