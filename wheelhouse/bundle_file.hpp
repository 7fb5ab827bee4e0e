#pragma once

#include "core/files.hpp"
#include "core/progress.hpp"
#include "wheelhouse/blob_source.hpp"
#include "wheelhouse/manifest.hpp"

namespace airgap {

// A bundle is a plain tar: manifest.json, manifest.sha256, then blobs/sha256/HEX in order.
// Opening one reads only the headers and the manifest.
class BundleFile : public BlobSource {
 public:
  explicit BundleFile(const fs::path& path);

  const fs::path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  const std::string& manifest_text() const { return manifest_text_; }
  // Names this content: on a blade, the mirror's generation.
  Digest id() const { return Digest::of(manifest_text_); }

  std::optional<OpenBlob> open(const Digest& digest) const override;

  // Both throw Code::BundleDamaged, naming what is missing or wrong. Only verify reads the blobs.
  void require_complete() const;
  void verify(Progress& progress) const;

 private:
  struct Extent {
    std::uint64_t offset, size_bytes;
  };
  bool holds(const Blob& blob) const;
  void refuse_if_any(const std::set<Blob>& blobs, std::string_view fault) const;

  fs::path path_;
  std::shared_ptr<const Fd> file_;
  std::string manifest_text_;
  Manifest manifest_;
  std::map<Digest, Extent> extents_;
  std::string tar_fault_;
};

// Writes the bundle into `output`, which the caller then publishes. Equal manifests give equal
// bytes. Each blob is hashed as it is copied; those that are absent or wrong are returned, and the
// output is then of no use.
[[nodiscard]] std::vector<Blob> write_bundle(const TempFile& output, const Manifest& manifest,
                                             const BlobSource& source, Progress& progress);

}  // namespace airgap
