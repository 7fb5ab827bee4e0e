// What a task clones, and which revision's files its later lines then read.
#include <fmt/format.h>

#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

constexpr std::string_view kTaskGitValued =
    "-C -c -b -B --branch --depth -o --origin -j --jobs --filter --reference --shallow-since "
    "--config --create";

void report_clone_that_fails(TaskScan& scan, const TaskCall& call, const TaskOptions& options) {
  const std::string remote = options.operand(1);
  if (scan.terms.mirror_https) {
    scan.report.refuse(call,
                       "the mirror stands in only for a repository's http or https URL, by name",
                       "clone it by its https:// URL");
    return;
  }
  const std::size_t hub = remote.find("huggingface.co/");
  const std::string model = hub == std::string::npos ? "" : remote.substr(hub + 15);
  scan.report.refuse(
      call, "a pod cannot reach the repository",
      is_hub_model_name(model)
          ? fmt::format("hf download {} --local-dir {}", model,
                        options.operands.size() > 2 ? options.operand(2) : shell_base_name(model))
          : "clone it on the head into the task's workdir, and drop this line");
}

bool is_known_revision(TaskScan& scan, const TaskCall& call, const std::string& revision) {
  if (!scan.report.require_known(call, revision, "the revision")) return false;
  if (is_git_revision(revision)) return true;
  scan.report.unknown(call, fmt::format("'{}' is not a branch, a tag or a commit", revision),
                      "name the commit itself");
  return false;
}

void scan_clone(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                const std::string& folder) {
  const std::string remote = with_login_variables(options.operand(1));
  if (is_cluster_address(remote) || is_mirror_url(remote) ||
      (!contains(remote, ":") && !has_shell_gap(remote)))
    return;
  if (scan.terms.mirror_https && !scan.report.require_known(call, remote, "the repository")) return;
  if (!scan.reaches(remote)) return report_clone_that_fails(scan, call, options);
  GitEntry entry{.url = remote,
                 .revision = options.value("-b --branch"),
                 .with_submodules = options.find("--recursive --recurse-submodules") != nullptr,
                 .with_large_files = !is_listed(scan.variable("GIT_LFS_SKIP_SMUDGE"), "1 true"),
                 .origin = call.origin()};
  if (!entry.revision.empty() && !is_known_revision(scan, call, entry.revision)) return;
  const bool has_one_branch = options.find("--depth --single-branch") != nullptr &&
                              options.find("--no-single-branch") == nullptr;
  if (has_one_branch && entry.revision.empty()) entry.revision = "HEAD";
  if (!has_one_branch && !entry.revision.empty())
    scan.report.add(scan.report.needs.git, GitEntry{remote, "", false, false}.text(),
                    call.origin());
  const std::string name =
      options.operands.size() > 2 ? options.operand(2) : shell_base_name(entry.name());
  add_task_clone(scan, task_pod_path(folder, name), entry);
}

// The clone that a folder lies in.
TaskClone* clone_around(TaskScan& scan, const std::string& folder) {
  for (auto clone = scan.clones.rbegin(); clone != scan.clones.rend(); ++clone) {
    if (folder == clone->first || folder.starts_with(clone->first + "/")) return &clone->second;
  }
  return nullptr;
}

void turn_to(TaskScan& scan, const TaskCall& call, TaskClone& clone, const std::string& written) {
  const std::string revision =
      clone.local_names.contains(written) ? clone.local_names.at(written) : written;
  if (is_listed(revision, "HEAD - .") || revision.empty() ||
      !is_known_revision(scan, call, revision))
    return;
  GitEntry entry = clone.entry;
  entry.revision = revision;
  entry.origin = call.origin();
  add_task_clone(scan, clone.folder, entry);
}

void scan_checkout(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                   TaskClone& clone, const std::string& folder) {
  const std::string target = options.operand(1);
  const TaskOption* made = options.find("-b -B --create");
  if (made == nullptr && options.operand(0) == "switch") made = options.find("-c -C");
  if (made != nullptr) clone.local_names[made->value] = target;
  const bool names_files =
      std::ranges::find(call.arguments, "--", &TaskArgument::text) != call.arguments.end() ||
      options.operands.size() > 2;
  // git takes a word for a revision if it can, but a path has a file's ending.
  const bool is_file =
      contains(shell_base_name(target), ".") && scan.files.exists(task_pod_path(folder, target));
  if (!names_files && !is_file) turn_to(scan, call, clone, target);
}

void scan_fetch(TaskScan& scan, const TaskCall& call, const TaskOptions& options,
                TaskClone& clone) {
  GitEntry entry{clone.entry.url, "", false, false};
  if (options.find("--all --tags --unshallow") != nullptr)
    scan.report.add(scan.report.needs.git, entry.text(), call.origin());
  const std::string refspec = options.operand(options.operand(2) == "tag" ? 3 : 2);
  if (refspec.empty() || contains(refspec, "*")) return;
  entry.revision = trim(refspec.substr(0, refspec.find(':')), "+");
  if (!is_known_revision(scan, call, entry.revision)) return;
  scan.report.add(scan.report.needs.git, entry.text(), call.origin());
  clone.local_names["FETCH_HEAD"] = entry.revision;
  if (contains(refspec, ":"))
    clone.local_names[refspec.substr(refspec.find(':') + 1)] = entry.revision;
  if (options.operand(0) == "pull") turn_to(scan, call, clone, entry.revision);
}

}  // namespace

void add_task_clone(TaskScan& scan, const std::string& folder, const GitEntry& entry) {
  if (scan.report.muted) return;
  const Wanted wanted{entry.text(), entry.origin};
  scan.report.add(scan.report.needs.git, wanted.text, wanted.origin);
  scan.files.mount_repository(folder, [check_out = scan.terms.check_out, wanted] {
    return check_out ? check_out(wanted) : GitCheckout{};
  });
  TaskClone& clone = scan.clones[folder];
  clone.entry = entry;
  clone.folder = folder;
}

void scan_git(TaskScan& scan, const TaskCall& call) {
  const TaskOptions options = call.options(kTaskGitValued);
  const std::string action = options.operand(0);
  const std::string remote = options.operand(1);
  const std::string folder = scan.path_of(call.leading_options(kTaskGitValued).value("-C"));
  check_client_settings(scan, call);
  if (action == "clone") return scan_clone(scan, call, options, folder);
  TaskClone* clone = clone_around(scan, folder);
  const bool fetches_parts =
      is_listed(action, "submodule lfs") && is_listed(remote, "update pull fetch clone");
  if (clone != nullptr && is_listed(action, "checkout switch reset")) {
    if (action != "reset" || options.find("--hard") != nullptr)
      scan_checkout(scan, call, options, *clone, folder);
  } else if (clone != nullptr && is_listed(action, "pull fetch") &&
             (remote.empty() || remote == "origin")) {
    scan_fetch(scan, call, options, *clone);
  } else if (clone != nullptr && fetches_parts && remote != "clone" &&
             options.find("--remote") == nullptr) {
    GitEntry entry = clone->entry;
    (action == "lfs" ? entry.with_large_files : entry.with_submodules) = true;
    add_task_clone(scan, clone->folder, entry);
  } else if ((is_listed(action, "pull fetch") && !is_cluster_address(remote)) || fetches_parts) {
    scan.report.unknown(call,
                        scan.terms.mirror_https
                            ? "it fetches from a repository that the task has not cloned"
                            : "a pod cannot reach the repository",
                        "run it on the head, in the task's workdir, and drop this line");
  }
}

}  // namespace airgap
