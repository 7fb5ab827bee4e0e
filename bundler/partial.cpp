#include "bundler/partial.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.hpp"

namespace airgap {

std::optional<Partial> Partial::claim(const fs::path& path) {
  Fd file = open_file(path, O_RDWR | O_CREAT | O_APPEND);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return {};
    throw os_error(errno, "lock", path.native());
  }
  // The last holder may have moved it into the store after we opened it.
  struct stat held{};
  struct stat named{};
  check_errno(::fstat(file.get(), &held), "examine", path.native());
  if (::stat(path.c_str(), &named) != 0 || named.st_ino != held.st_ino) return {};
  return Partial{path, std::move(file), static_cast<std::uint64_t>(held.st_size)};
}

void Partial::append(std::string_view bytes) {
  write_all(file_.get(), bytes, path_.native());
  size_bytes_ += bytes.size();
}

void Partial::clear() {
  if (size_bytes_ == 0) return;  // ext4 flushes a file that was ever truncated when it is closed.
  check_errno(::ftruncate(file_.get(), 0), "empty", path_.native());
  size_bytes_ = 0;
}

void Partial::remove() const {
  forget_validator();
  fs::remove(path_);
}

}  // namespace airgap
