#include "skypilot/record/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/bundler.hpp"
#include "skypilot/record/fetches.hpp"
#include "skypilot/record/recorder.hpp"
#include "skypilot/sandbox/container.hpp"

namespace airgap {
namespace {

// A bundle of the task's image and SkyPilot's runtime alone. It stays in the cache for the next
// recording.
fs::path bundle_for_sandbox(const RunnableTask& task, const RecordingSite& site,
                            const fs::path& cache_dir, Progress& progress) {
  BundleRequest request{site.bundle.base_dir, site.bundle.target, site.bundle.target_origin,
                        site.bundle.apt_sources};
  request.mirror_https = true;
  SkyRequest sky{site.sky.version.value_or(Wanted{"latest"}), site.sky.image, {}, site.sky.config};
  if (task.wants_gpu && site.sky.gpu_image) sky.image = site.sky.gpu_image;
  if (!task.needs.pod_images.empty()) sky.image = task.needs.pod_images[0];
  // The image may come from an archive in this list.
  if (sky.image)
    std::ranges::copy_if(
        site.bundle.images, std::back_inserter(request.images), [](const Wanted& image) {
          return is_listed(split(image.text, ':')[0], "oci oci-archive docker-archive");
        });

  const fs::path folder =
      cache_dir / "sandbox" /
      Digest::of(request.base_dir.native() + "\n" + sky.image.value_or(Wanted{}).text).short_hex();
  fs::create_directories(folder);
  const BundleOptions options{.output = folder / "pod.bundle",
                              .lock_file = folder / "pod.lock",
                              .cache_dir = cache_dir,
                              .tools_dir = site.tools_dir,
                              .keep_unchanged = true};
  const std::string sites_lock = read_file_if_present(site.lock_file).value_or("");
  if (sites_lock != read_file_if_present(folder / "site.lock").value_or("") &&
      !sites_lock.empty()) {
    for (const auto& copy : {options.lock_file, folder / "site.lock"})
      write_atomically(copy, sites_lock);
  }
  with_context("fetching the image to record in", [&] {
    return make_bundle(rounds_with_skypilot(request, sky, progress), options, progress);
  });
  return options.output;
}

void require_no_secret(const std::vector<Exchange>& fetches, const RunnableTask& task,
                       const SandboxOptions& options) {
  const auto secrets = secrets_to_hide(task, options);
  for (const Exchange& fetch : fetches) {
    for (const auto& [name, value] : secrets) {
      if (!contains(percent_decode(public_url(fetch.url)), value) &&
          !contains(public_url(fetch.url), value))
        continue;
      throw Error{Code::TaskFailed,
                  Origin{task.file, fetch.line}.says(
                      fmt::format("a URL holds the secret {}, so it cannot be written down", name)),
                  "send the secret in a header, or put the file in the workdir"};
    }
  }
}

void require_ending_to_record(const TaskRun& run, const RunnableTask& task,
                              const SandboxOptions& options, Progress& progress) {
  if (run.ending == TaskEnding::TimeLimit && run.script != "run")
    throw Error{Code::TaskFailed, run.failure(task, options),
                "mend the line that waits, or raise --setup-limit"};
  if (run.ending == TaskEnding::Failed && !task.wants_gpu)
    throw Error{Code::TaskFailed, run.failure(task, options),
                "mend the task; --verbose shows all that it prints"};
  if (run.ending == TaskEnding::Failed)
    progress.warn(run.failure(task, options) +
                  "\nThe sandbox has no GPU, so the task is recorded only this far.");
  if (run.ending == TaskEnding::TimeLimit)
    progress.warn(
        Origin{task.file, run.last_line}.says("'run' was stopped here, so what it fetches later is "
                                              "not recorded; --run-limit gives it more time"));
}

Strings unknown_lines_not_run(const RunnableTask& task, const TaskRun& run) {
  Strings texts;
  for (const TaskLine& line : task.needs.unknown) {
    const bool has_failed =
        run.ending == TaskEnding::Failed && task.start_of_line(line.caller.line) == run.last_line;
    if (!line.needs_edit && (has_failed || !run.commands.includes(line.caller)))
      add_once(texts, line.caller.text);
  }
  return texts;
}

TaskRecord record_task(const RunnableTask& task, const RecordingSite& site,
                       const SandboxOptions& options, Progress& progress) {
  const BundleFile bundle{bundle_for_sandbox(task, site, options.cache_dir, progress)};
  Recorder recorder{bundle.manifest(), site.allowed_hosts, site.bundle.apt_sources};
  SandboxJob job{task,
                 bundle,
                 std::bind_front(&Recorder::answer, &recorder),
                 [&] { recorder.stop(); },
                 {{"HF_ENDPOINT", recorder.hub()}, {"HF_HUB_DISABLE_XET", "1"}}};
  // A pod goes to private names and addresses directly, but the sandbox has no other way to them.
  for (const char* name : {"no_proxy", "NO_PROXY"}) job.variables[name] = sandbox_own_hosts();
  for (const auto& environment : task.needs.environments) {
    if (!environment.python.empty()) add_once(job.pythons, environment.python);
  }
  const TaskRun run = run_in_sandbox(job, options, progress);
  const std::vector<Exchange> fetches = fetches_among(recorder.exchanges());
  require_no_secret(fetches, task, options);
  require_fetched(fetches, task);
  require_ending_to_record(run, task, options, progress);
  return {task.fingerprint, run.ending,
          entries_for(fetches, task, recorder.hub(), run.ending, progress),
          unknown_lines_not_run(task, run)};
}

}  // namespace

std::vector<TaskRecord> record_task_file(const fs::path& file, const RecordingSite& site,
                                         const SandboxOptions& options, Progress& progress) {
  const std::vector<RunnableTask> tasks = read_runnable_tasks(file);
  for (const auto& task : tasks) secrets_for(task, options);
  require_sandbox_programs();
  // Before the long run, so that a folder that cannot take the record shows at once.
  TempFile written{fs::absolute(file).parent_path()};
  std::vector<TaskRecord> records;
  records.reserve(tasks.size());
  for (const auto& task : tasks) records.push_back(record_task(task, site, options, progress));
  write_all(written.fd(), record_text(records), record_path_of(file).native());
  written.publish(record_path_of(file));
  return records;
}

}  // namespace airgap
