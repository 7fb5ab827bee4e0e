#pragma once

#include "skypilot/sandbox/line_trace.hpp"
#include "skypilot/task/record_file.hpp"
#include "skypilot/task/runnable.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {

struct SandboxOptions {
  fs::path cache_dir;
  Strings secrets;       // The names of the variables that the task may have.
  Strings shared_paths;  // What it may copy from outside its folder.
  std::chrono::seconds setup_limit{}, run_limit{};
};

// The sandbox's only way out. It gets each request, with TLS taken off, and the task's current
// line.
using SandboxGateway = std::function<HttpReply(const HttpRequest& request, int line)>;

struct TaskRun {
  TaskEnding ending = TaskEnding::Finished;
  int status = 0;      // Of the last script.
  std::string script;  // Its name.
  int last_line = 0;
  CommandsRun commands;
  std::string last_output;  // With no secret.
  std::map<std::string, int>
      lookups;  // The names that a program tried to resolve itself, with the line.

  // "FILE:LINE: setup ended with status 1", with the last output.
  std::string failure(const RunnableTask& task, const SandboxOptions& options) const;
};

struct SandboxJob {
  const RunnableTask& task;
  const BundleFile& bundle;  // Has the image, and serves the pod until the task's first script.
  SandboxGateway gateway;
  std::function<void()> hang_up = [] {
  };  // Has the gateway give up the requests that it still works on.
  std::map<std::string, std::string> variables;  // In place of a pod's usual ones.
  Strings pythons;                               // What uv may ask for, beside the bundle's.
};

// The values of the secrets that were asked for, by name. Throws Code::Usage for one that has none.
std::map<std::string, std::string> secrets_for(const RunnableTask& task,
                                               const SandboxOptions& options);
// Those, and the task's envs that look like credentials.
std::map<std::string, std::string> secrets_to_hide(const RunnableTask& task,
                                                   const SandboxOptions& options);

std::string sandbox_own_hosts();  // As no_proxy lists them.

// Runs the task's scripts in its image, as far as they get.
TaskRun run_in_sandbox(const SandboxJob& job, const SandboxOptions& options, Progress& progress);

}  // namespace airgap
