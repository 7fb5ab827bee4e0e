#include "skypilot/task/pod_files.hpp"

#include <unistd.h>

#include <algorithm>

#include "bundler/paths.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

constexpr std::uintmax_t kLargestTaskFileBytes = 1 << 20;

}  // namespace

std::string task_pod_path(const std::string& from, const std::string& path) {
  const bool rooted =
      path.starts_with('/') || path.starts_with('~') || path.starts_with(kShellGapOpen);
  std::string tidy = fs::path{rooted ? path : from + "/" + path}.lexically_normal();
  if (tidy.size() > 1 && tidy.ends_with('/')) tidy.pop_back();
  return tidy;
}

fs::path task_local_path(const fs::path& task_folder, const std::string& written) {
  // SkyPilot starts at the folder that it is run in, which is most often the task's own.
  const fs::path place = task_folder / expand_home(written);
  std::error_code absent;
  return fs::exists(place, absent) ? place : fs::path{written};
}

void TaskPodFiles::mount(const std::string& path, const std::string& local) {
  mounts_[path] = task_local_path(folder_, local);
}

void TaskPodFiles::mount_repository(const std::string& path,
                                    std::function<GitCheckout()> check_out) {
  repositories_[path] = std::move(check_out);
  written_.erase(path);
}

auto TaskPodFiles::repository_around(const std::string& path) const
    -> const Repositories::value_type* {
  for (auto one = repositories_.rbegin(); one != repositories_.rend(); ++one) {
    if (path == one->first || path.starts_with(one->first + "/")) return &*one;
  }
  return nullptr;
}

std::optional<GitCheckout> TaskPodFiles::in_repository(const std::string& path) const {
  const auto* repository = repository_around(path);
  if (repository == nullptr || has_shell_gap(path.substr(repository->first.size()))) return {};
  const GitCheckout whole = repository->second();
  awaits_repository_ = awaits_repository_ || whole.folder.empty();
  const std::string rest = path.substr(repository->first.size());
  const fs::path local = whole.folder.native() + rest;
  // A repository's symlink may lead to any file of this machine's.
  std::error_code absent;
  if (whole.folder.empty() || !is_below(fs::canonical(local, absent), fs::canonical(whole.folder)))
    return {};
  return GitCheckout{local, whole.label + rest};
}

bool TaskPodFiles::has_written_needs_in(const std::string& folder) const {
  return std::ranges::any_of(written_, [&](const auto& file) {
    const std::string name = shell_base_name(file.first);
    return file.first.starts_with(folder + "/") &&
           (is_listed(name, "setup.py setup.cfg pyproject.toml") ||
            name.starts_with("requirements"));
  });
}

void TaskPodFiles::write(const std::string& path, std::optional<ShellSource> text, bool append) {
  if (append && text) {
    if (auto whole = read(path); whole && whole->text.size() < kLargestTaskFileBytes) {
      whole->text += text->text;
      // Lines of another file would be reported under the wrong name.
      if (whole->file != text->file) text->lines.assign(text->lines.size(), 0);
      whole->lines.insert(whole->lines.end(), text->lines.begin(), text->lines.end());
      text = std::move(whole);
    } else if (exists(path)) {
      text.reset();
    }
  }
  written_[path] = std::move(text);
}

std::optional<fs::path> TaskPodFiles::local_file(const std::string& path) const {
  if (const auto found = in_repository(path)) return found->folder;
  if (has_shell_gap(path)) return {};
  // The deepest mount hides the others, and sorts last.
  for (auto mount = mounts_.rbegin(); mount != mounts_.rend(); ++mount) {
    if (path != mount->first && !path.starts_with(mount->first + "/")) continue;
    const fs::path local = mount->second.native() + path.substr(mount->first.size());
    if (std::error_code absent; fs::exists(local, absent)) return local.lexically_normal();
  }
  return {};
}

bool TaskPodFiles::exists(const std::string& path) const {
  return written_.contains(path) || local_file(path);
}

std::optional<ShellSource> TaskPodFiles::read(const std::string& path) const {
  if (const auto found = written_.find(path); found != written_.end()) return found->second;
  const auto local = local_file(path);
  std::error_code failed;
  if (!local || !fs::is_regular_file(*local, failed) || ::access(local->c_str(), R_OK) != 0 ||
      fs::file_size(*local, failed) > kLargestTaskFileBytes) {
    return {};
  }
  const std::string text = decode_text(read_file(*local));
  const auto checkout = in_repository(path);
  if (!checkout) local_files_read_.insert(Digest::of(text));
  return ShellSource::of_file(checkout ? checkout->label : local->string(), text);
}

std::optional<std::string> TaskPodFiles::entry_for(const std::string& path) const {
  const auto local = local_file(path);
  if (!local || written_.contains(path) || is_in_repository(path)) return {};
  const std::string entry = fs::absolute(*local).lexically_normal().lexically_relative(
      fs::absolute(folder_ / ".").lexically_normal());
  return entry.starts_with('.') ? entry : "./" + entry;
}

}  // namespace airgap
