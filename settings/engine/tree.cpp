#include "settings/engine/tree.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>

#include "core/error.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

void put_file(const fs::path& target, const Entry& entry) {
  TempFile staged{target.parent_path(), 0600};
  write_all(staged.fd(), entry.bytes, target.native());
  check_errno(::fchown(staged.fd(), entry.uid, entry.gid), "set the owner of", target.native());
  if (fs::is_regular_file(fs::symlink_status(target))) copy_attributes(target, staged.fd());
  check_errno(::fchmod(staged.fd(), entry.mode), "set the mode of", target.native());
  staged.publish(target);
}

void put_symlink(const fs::path& target, const Entry& entry) {
  const fs::path staged = target.parent_path() / ".sky-airgap-link~";
  fs::remove(staged);
  check_errno(::symlink(entry.bytes.c_str(), staged.c_str()), "create", target.native());
  check_errno(::lchown(staged.c_str(), entry.uid, entry.gid), "set the owner of", target.native());
  check_errno(::rename(staged.c_str(), target.c_str()), "replace", target.native());
}

void put_folder(const fs::path& target, const Entry& entry) {
  if (::mkdir(target.c_str(), entry.mode) != 0 && errno != EEXIST) {
    throw os_error(errno, "create", target.native());
  }
}

}  // namespace

fs::path Tree::resolve(const fs::path& path) const {
  constexpr int kMaxSymlinks = 40;
  std::deque<fs::path> ahead{path.begin(), path.end()};
  fs::path done = "/";
  for (int followed = 0; !ahead.empty();) {
    const fs::path part = std::move(ahead.front());
    ahead.pop_front();
    if (part.empty() || part == ".") continue;
    if (part == "/" || part == "..") {
      done = part == "/" ? part : done.parent_path();
      continue;
    }
    std::error_code not_a_symlink;
    const fs::path target = fs::read_symlink(root_ / done.relative_path() / part, not_a_symlink);
    if (not_a_symlink) {
      done /= part;
      continue;
    }
    if (++followed > kMaxSymlinks) throw os_error(ELOOP, "follow", path.native());
    ahead.insert(ahead.begin(), target.begin(), target.end());
  }
  return done;
}

fs::path Tree::resolve_parent(const fs::path& path) const {
  return resolve(path.parent_path()) / path.filename();
}

bool Tree::exists(const fs::path& path) const {
  return fs::exists(is_running_system() ? root_ / path : locate(path));
}

std::string Tree::text(const fs::path& path) const {
  if (!exists(path)) return {};
  const auto entry = read(resolve(path));
  return entry ? entry->bytes : "";
}

std::optional<Entry> Tree::read(const fs::path& path) const {
  const fs::path real = root_ / resolve_parent(path).relative_path();
  struct stat status{};
  if (::lstat(real.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return {};
    throw os_error(errno, "examine", real.native());
  }
  Entry entry{.mode = status.st_mode & 07777, .uid = status.st_uid, .gid = status.st_gid};
  if (S_ISREG(status.st_mode)) {
    entry.bytes = read_file(real);
  } else if (S_ISLNK(status.st_mode)) {
    entry.kind = Entry::Kind::Symlink;
    entry.bytes = fs::read_symlink(real);
  } else if (S_ISDIR(status.st_mode)) {
    entry.kind = Entry::Kind::Folder;
  } else {
    throw Error{Code::SettingRefused,
                fmt::format("'{}' is a device, socket or pipe where a file belongs", path.string()),
                "replace it, or the symlink that leads to it, with a plain file"};
  }
  return entry;
}

void Tree::remove_staged_in(const fs::path& folder) const {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{locate(folder), absent}) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".sky-airgap-") && name.ends_with('~')) fs::remove(entry.path(), absent);
  }
}

void Tree::put(const fs::path& path, const std::optional<Entry>& entry) const {
  const fs::path real = root_ / resolve_parent(path).relative_path();
  if (!entry) {
    if (::remove(real.c_str()) != 0 && errno != ENOENT && errno != ENOTEMPTY) {
      throw os_error(errno, "remove", real.native());
    }
  } else if (entry->kind == Entry::Kind::File) {
    put_file(real, *entry);
    return;
  } else if (entry->kind == Entry::Kind::Symlink) {
    put_symlink(real, *entry);
  } else {
    put_folder(real, *entry);
  }
  sync_directory(nearest_existing(real.parent_path()));
}

}  // namespace airgap
