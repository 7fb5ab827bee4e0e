#include "core/fd.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace airgap {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = std::exchange(other.fd_, -1);
  }
  return *this;
}

void Fd::close() noexcept {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Fd open_file(const fs::path& path, int flags, mode_t mode) {
  Fd fd{::open(path.c_str(), flags | O_CLOEXEC, mode)};
  check_errno(fd.get(), "open", path.native());
  return fd;
}

std::size_t read_some(int fd, std::span<char> buffer, std::string_view subject) {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
  check_errno(count, "read", subject);
  return static_cast<std::size_t>(count);
}

void write_all(int fd, std::string_view bytes, std::string_view subject) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    check_errno(count, "write", subject);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void read_range(int fd, std::uint64_t offset, std::uint64_t size_bytes, std::string_view subject,
                const ByteSink& sink) {
  constexpr std::uint64_t kBufferBytes = 256UL << 10;
  std::vector<char> buffer(std::min(size_bytes, kBufferBytes));
  for (const std::uint64_t end = offset + size_bytes; offset < end;) {
    throw_if_interrupted();
    const ssize_t count = TEMP_FAILURE_RETRY(::pread(
        fd, buffer.data(), std::min(end - offset, kBufferBytes), static_cast<off_t>(offset)));
    check_errno(count, "read", subject);
    if (count == 0) {
      throw Error{Code::Io, fmt::format("'{}' ends {} bytes early", subject, end - offset),
                  "make sure that nothing is changing it, then run the same command again"};
    }
    sink({buffer.data(), static_cast<std::size_t>(count)});
    offset += static_cast<std::uint64_t>(count);
  }
}

}  // namespace airgap
