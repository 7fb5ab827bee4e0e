#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {

std::string read_file(const fs::path& path) {
  const Fd fd = open_file(path, O_RDONLY);
  std::string bytes;
  // Reserve the size: growing the string would briefly hold a large manifest twice.
  if (struct stat status{}; ::fstat(fd.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    bytes.reserve(static_cast<std::size_t>(status.st_size));
  }
  std::array<char, 16384> buffer{};
  while (const std::size_t count = read_some(fd.get(), buffer, path.native())) {
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::optional<std::string> read_file_if_present(const fs::path& path) {
  if (::access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) return {};
  return read_file(path);
}

std::string read_file_up_to(std::size_t most_mib, std::string_view what, const fs::path& path) {
  const Fd fd = open_file(path, O_RDONLY);
  std::error_code no_size;
  const std::uintmax_t size_bytes = fs::file_size(path, no_size);
  bool is_too_large = !no_size && size_bytes > most_mib << 20;
  std::string bytes;
  for (std::array<char, 16384> buffer{}; !is_too_large;
       is_too_large = bytes.size() > most_mib << 20) {
    const std::size_t count = read_some(fd.get(), buffer, path.native());
    if (count == 0) return bytes;
    bytes.append(buffer.data(), count);
  }
  throw Error{Code::Config, fmt::format("'{}' is larger than {} MiB", path.string(), most_mib),
              fmt::format("check that it is {}", what)};
}

TempFile::TempFile(const fs::path& directory, mode_t mode) {
  // apt, sudo and systemd all ignore a name like this one in their drop-in folders.
  std::string name = directory / ".sky-airgap-XXXXXX~";
  fd_ = Fd{::mkostemps(name.data(), 1, O_CLOEXEC)};
  check_errno(fd_.get(), "create a file in", directory.native());
  path_ = name;
  ::fchmod(fd_.get(), mode);              // FAT media have no modes, and refuse.
  ::flock(fd_.get(), LOCK_EX | LOCK_NB);  // Shows that its writer is alive.
}

TempFile::~TempFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void TempFile::publish(const fs::path& target) {
  check_errno(::fsync(fd()), "flush", target.native());
  check_errno(::rename(path_.c_str(), target.c_str()), "replace", target.native());
  path_.clear();
  sync_directory(fs::absolute(target).parent_path());
}

void remove_abandoned_temp_files(const fs::path& directory) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{directory, ignored}) {
    const std::string name = entry.path().filename();
    // An empty one may be about to be locked.
    if (!name.starts_with(".sky-airgap-") || !name.ends_with('~') ||
        !entry.is_regular_file(ignored) || entry.file_size(ignored) == 0)
      continue;
    const Fd file{::open(entry.path().c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC)};
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) fs::remove(entry.path(), ignored);
  }
}

TempDir::TempDir(const fs::path& parent) {
  std::string name = fs::absolute(parent) / "sky-airgap-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw os_error(errno, "create a folder in", parent.native());
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void write_atomically(const fs::path& target, std::string_view bytes, mode_t mode) {
  TempFile staged{fs::absolute(target).parent_path(), mode};
  write_all(staged.fd(), bytes, target.native());
  staged.publish(target);
}

void copy_attributes(const fs::path& original, int replacement) {
  std::string buffer(XATTR_LIST_MAX, '\0');
  const ssize_t listed = ::llistxattr(original.c_str(), buffer.data(), buffer.size());
  if (listed < 0) return;                                  // No such file, or no xattr support.
  ::fremovexattr(replacement, "system.posix_acl_access");  // May be inherited from the folder.
  for (const auto& name : split(buffer.substr(0, static_cast<std::size_t>(listed)), '\0')) {
    // The kernel derives these two from the content.
    if (name.empty() || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = ::lgetxattr(original.c_str(), name.c_str(), buffer.data(), buffer.size());
    check_errno(size, "read the attribute " + name + " of", original.native());
    check_errno(
        ::fsetxattr(replacement, name.c_str(), buffer.data(), static_cast<std::size_t>(size), 0),
        "keep the attribute " + name + " of", original.native());
  }
}

void rewrite_file(const fs::path& path, std::string_view bytes) {
  const fs::path target = fs::canonical(path);
  struct stat status{};
  check_errno(::stat(target.c_str(), &status), "examine", target.native());
  TempFile staged{target.parent_path(), status.st_mode & 07777};
  // Only root may change a file's owner; any other user becomes the new file's owner.
  if (::geteuid() == 0) {
    check_errno(::fchown(staged.fd(), status.st_uid, status.st_gid), "set the owner of",
                target.native());
  }
  write_all(staged.fd(), bytes, target.native());
  copy_attributes(target, staged.fd());
  staged.publish(target);
}

void write_file(const fs::path& path, std::string_view bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path.native());
}

void sync_directory(const fs::path& directory) {
  const Fd fd = open_file(directory, O_RDONLY | O_DIRECTORY);
  // Some network file systems cannot flush a folder.
  if (::fsync(fd.get()) != 0 && errno != EINVAL) throw os_error(errno, "flush", directory.native());
}

std::optional<Fd> try_lock(const fs::path& path) {
  Fd fd = open_file(path, O_RDONLY);
  if (::flock(fd.get(), LOCK_EX | LOCK_NB) == 0) return fd;
  if (errno == EWOULDBLOCK) return {};
  throw os_error(errno, "lock", path.native());
}

fs::path nearest_existing(fs::path path) {
  path = fs::absolute(path);
  while (!fs::exists(path)) path = path.parent_path();
  return path;
}

fs::path behind_links(const fs::path& path) {
  constexpr int kMostLinks = 40;
  fs::path target = fs::absolute(path);
  for (int count = 0; fs::is_symlink(target); ++count) {
    if (count == kMostLinks) throw os_error(ELOOP, "follow", path.native());
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

fs::path home_directory() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
  const passwd* user = ::getpwuid(::geteuid());
  return user != nullptr ? user->pw_dir : "/";
}

fs::path expand_home(const std::string& written) {
  return written.starts_with("~/") ? home_directory() / written.substr(2) : fs::path{written};
}

}  // namespace airgap
