#pragma once

#include <memory>
#include <optional>

#include "core/digest.hpp"
#include "core/fd.hpp"

namespace airgap {

// Where a blob's bytes lie. They are not checked against its hash.
struct OpenBlob {
  std::shared_ptr<const Fd> file;
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;

  void read(const ByteSink& sink) const {
    read_range(file->get(), offset, size_bytes, "a stored file", sink);
  }
};

// A store or a bundle file. Any thread may call.
class BlobSource {
 public:
  virtual ~BlobSource() = default;
  virtual std::optional<OpenBlob> open(const Digest& digest) const = 0;
};

}  // namespace airgap
