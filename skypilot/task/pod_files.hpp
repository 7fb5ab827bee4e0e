#pragma once

#include <filesystem>
#include <map>

#include "skypilot/task/shell_text.hpp"

namespace airgap {

constexpr std::string_view kTaskWorkdir = "~/sky_workdir";

// `path` from the folder `from`, tidied. It starts with /, ~ or a gap.
std::string task_pod_path(const std::string& from, const std::string& path);

// The files of a pod that can be read from here: those that SkyPilot copies from this machine,
// and those that the task writes out in full. All paths in it are from `task_pod_path`.
class TaskPodFiles {
 public:
  explicit TaskPodFiles(std::filesystem::path task_folder) : folder_(std::move(task_folder)) {}

  void mount(const std::string& path, const std::string& local);
  // With no text, for a file or folder that the task makes in some other way.
  void write(const std::string& path, std::optional<ShellSource> text, bool append = false);

  bool exists(const std::string& path) const;
  std::optional<ShellSource> read(const std::string& path) const;
  // The file on this machine, as an entry of a list names it.
  std::optional<std::string> entry_for(const std::string& path) const;

 private:
  std::optional<std::filesystem::path> local_file(const std::string& path) const;

  std::filesystem::path folder_;
  std::map<std::string, std::filesystem::path> mounts_;
  std::map<std::string, std::optional<ShellSource>> written_;
};

}  // namespace airgap
