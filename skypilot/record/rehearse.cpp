#include "skypilot/record/rehearse.hpp"

#include <algorithm>

#include "skypilot/record/exchange.hpp"
#include "skypilot/sandbox/container.hpp"
#include "wheelhouse/mirror/mirror.hpp"

namespace airgap {
namespace {

// The URLs that the task did without even when it was recorded.
Strings urls_not_bundled(const RunnableTask& task) {
  Strings urls;
  for (auto& record : read_records_of(task.file)) {
    if (record.fingerprint != task.fingerprint) continue;
    for (auto& line : record.lines) {
      for (const auto& url : line.lists["not_bundled"]) urls.push_back(url.text);
    }
  }
  return urls;
}

Rehearsal rehearse_task(const RunnableTask& task, const BundleFile& bundle,
                        const SandboxOptions& options, Progress& progress) {
  const Strings expected = urls_not_bundled(task);
  const auto secrets = secrets_to_hide(task, options);
  Rehearsal rehearsal{.wants_gpu = task.wants_gpu};
  std::mutex mutex;
  // The mirror reports a miss in the thread that asked it.
  thread_local int asking_line = 0;
  const auto note = [&](const Miss& miss) {
    std::string what = miss.name.empty() || is_web_url(miss.path) ? miss.shown_path()
                                                                  : miss.kind + ": " + miss.name;
    if (has(expected, miss.path.substr(0, miss.path.find('?'))) ||
        contains(miss.path, kDatasetViewer))
      return;
    for (const auto& [name, value] : secrets) {
      what = replace_all(std::move(what), value, "***");
      if (contains(percent_decode(what), value))
        what = shell_cleaned(replace_all(percent_decode(what), value, "***"));
    }
    const std::scoped_lock lock{mutex};
    rehearsal.misses.insert({asking_line, task.text_of_line(asking_line), what});
  };
  const Mirror mirror{bundle.manifest(), bundle, {.generation = bundle.id(), .on_miss = note}};
  const std::set<std::string> origins = bundle.manifest().web_origins();

  const auto gateway = [&](const HttpRequest& request, int line) {
    asking_line = line;
    // A node's mirror refuses these before it sees the path.
    const bool is_tunnel = request.method == "CONNECT";
    const bool is_outside = !request.origin.empty() && !origins.contains(request.origin);
    HttpReply reply = is_tunnel || is_outside ? HttpReply{.status = 403} : mirror.answer(request);
    if (reply.status != 403 && reply.status != 405) return reply;
    const std::string url =
        is_tunnel ? Url::parse("https://" + request.target).value_or(Url{}).origin() + "/"
                  : request.origin + request.target;
    if (is_web_url(url)) note({public_url(url)});
    return reply;
  };
  const TaskRun run = run_in_sandbox({task, bundle, gateway}, options, progress);
  rehearsal.ending = run.ending;
  const bool may_run_on = run.script == "run" && task.readiness_probe.empty();
  if (run.ending == TaskEnding::Failed || (run.ending == TaskEnding::TimeLimit && !may_run_on))
    rehearsal.failure = run.failure(task, options);
  return rehearsal;
}

}  // namespace

std::vector<Rehearsal> rehearse_task_file(const fs::path& file, const BundleFile& bundle,
                                          const SandboxOptions& options, Progress& progress) {
  const std::vector<RunnableTask> tasks = read_runnable_tasks(file);
  bundle.require_complete();
  bundle.require_held(bundle.manifest().blobs(), "task rehearse");
  require_sandbox_programs();
  std::vector<Rehearsal> rehearsals;
  rehearsals.reserve(tasks.size());
  for (const auto& task : tasks)
    rehearsals.push_back(rehearse_task(task, bundle, options, progress));
  return rehearsals;
}

}  // namespace airgap
