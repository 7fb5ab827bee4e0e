#pragma once

#include "core/files.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// A folder of blobs, each named by its hash: the head's cache and a blade's content. A blob gets
// its name only once it is whole, checked and on disk. Nothing is created until the first is added.
class Store : public BlobSource {
 public:
  explicit Store(const fs::path& directory) : blobs_(directory / "blobs/sha256") {}

  const fs::path& folder() const { return blobs_; }
  fs::path path_of(const Digest& digest) const { return blobs_ / digest.hex(); }
  bool has(const Blob& blob) const;  // By name and size.
  std::optional<OpenBlob> open(const Digest& digest) const override;

  // `produce` writes the content to the sink that it is given. Throws Code::HashMismatch, and
  // keeps nothing, when the content is not the expected one.
  Blob add_stream(const std::function<void(const ByteSink&)>& produce,
                  const std::optional<Digest>& expected = {});
  Blob add_bytes(std::string_view bytes);
  Blob add_file(const fs::path& path);

  // Moves in a file of the same file system whose hash the caller has checked.
  void adopt(const fs::path& path, const Digest& digest);
  // The two steps of `adopt`, for many files. The bytes are on disk before they get their name, but
  // until flush_names() a power cut may take the name away again. Any thread may call.
  void move_in(const fs::path& path, const Digest& digest);
  void flush_names() const { sync_directory(blobs_); }

  // Removes what a killed writer left. The caller must be the only writer.
  void remove_partial_files();

 private:
  fs::path blobs_;
};

}  // namespace airgap
