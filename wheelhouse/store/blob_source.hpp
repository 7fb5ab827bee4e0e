#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/digest.hpp"
#include "core/fd.hpp"

namespace airgap {

// One of several files that are read as one. `start` is where it begins in the whole.
struct FilePart {
  Fd file;
  std::uint64_t start = 0;
};

// Where a blob's bytes lie. They are not checked against its hash.
struct OpenBlob {
  static OpenBlob of_file(const fs::path& path);

  std::shared_ptr<const Fd> file;
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;
  std::shared_ptr<const std::vector<FilePart>> parts;  // In place of `file`.

  struct Stretch {
    int fd;
    off_t offset;
    std::uint64_t size_bytes;
  };
  // The bytes from `position` on that lie in one file.
  Stretch stretch_at(std::uint64_t position) const;
  // As pread: it may give fewer bytes, and sets errno.
  ssize_t read_at(std::uint64_t position, std::span<char> buffer) const;

  OpenBlob slice(std::uint64_t position, std::uint64_t slice_bytes) const {
    return {file, offset + position, slice_bytes, parts};
  }
  void read(const ByteSink& sink, std::string_view subject = "a stored file") const;
  std::string text() const;
  Digest digest() const;
};

// A store or a bundle file. Any thread may call.
class BlobSource {
 public:
  virtual ~BlobSource() = default;
  virtual std::optional<OpenBlob> open(const Digest& digest) const = 0;
};

}  // namespace airgap
