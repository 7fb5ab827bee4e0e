#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

namespace airgap {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close() noexcept;

 private:
  int fd_ = -1;
};

// Always adds O_CLOEXEC.
Fd open_file(const fs::path& path, int flags, mode_t mode = 0644);

// Both continue after EINTR. `subject` names the descriptor in errors. 0 bytes read is the end.
std::size_t read_some(int fd, std::span<char> buffer, std::string_view subject);
void write_all(int fd, std::string_view bytes, std::string_view subject);

using ByteSink = std::function<void(std::string_view)>;

// Streams a part of a file through a small buffer. Throws when the file ends early, and on Ctrl-C.
void read_range(int fd, std::uint64_t offset, std::uint64_t size_bytes, std::string_view subject,
                const ByteSink& sink);

}  // namespace airgap
