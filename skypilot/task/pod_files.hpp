#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "bundler/git/source.hpp"
#include "skypilot/task/shell_text.hpp"

namespace airgap {

constexpr std::string_view kTaskWorkdir = "~/sky_workdir";

// `path` from the folder `from`, tidied. It starts with /, ~ or a gap.
std::string task_pod_path(const std::string& from, const std::string& path);

// Where a `workdir` or the source of a file mount is on this machine.
std::filesystem::path task_local_path(const std::filesystem::path& task_folder,
                                      const std::string& written);

// The files of a pod that can be read from here: those that SkyPilot copies from this machine,
// those of the repositories that the task clones, and those that it writes out in full. All paths
// in it are from `task_pod_path`.
class TaskPodFiles {
 public:
  // `awaits_repository` is set by a look into a repository whose files are not at hand.
  TaskPodFiles(std::filesystem::path task_folder, bool& awaits_repository)
      : folder_(std::move(task_folder)), awaits_repository_(awaits_repository) {}

  void mount(const std::string& path, const std::string& local);
  // `check_out` is called only if a line looks there.
  void mount_repository(const std::string& path, std::function<GitCheckout()> check_out);
  // With no text, for a file or folder that the task makes in some other way.
  void write(const std::string& path, std::optional<ShellSource> text, bool append = false);

  bool exists(const std::string& path) const;
  std::optional<ShellSource> read(const std::string& path) const;
  // The file on this machine, as an entry of a list names it. A checkout has no path that a lock
  // could hold.
  std::optional<std::string> entry_for(const std::string& path) const;
  bool is_in_repository(const std::string& path) const {
    return repository_around(path) != nullptr;
  }
  // Whether the task has written a file that a build in this folder may take its needs from.
  bool has_written_needs_in(const std::string& folder) const;
  // That path in the checkout, and its label.
  std::optional<GitCheckout> in_repository(const std::string& path) const;

  const std::set<Digest>& local_files_read() const { return local_files_read_; }

 private:
  using Repositories = std::map<std::string, std::function<GitCheckout()>>;
  const Repositories::value_type* repository_around(const std::string& path) const;
  std::optional<std::filesystem::path> local_file(const std::string& path) const;

  std::filesystem::path folder_;
  bool& awaits_repository_;
  Repositories repositories_;
  std::map<std::string, std::filesystem::path> mounts_;
  std::map<std::string, std::optional<ShellSource>> written_;
  mutable std::set<Digest> local_files_read_;
};

}  // namespace airgap
