// write_bundle: the tar that BundleFile reads.
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "core/error.hpp"
#include "wheelhouse/blob_checker.hpp"
#include "wheelhouse/bundle_file.hpp"

namespace airgap {
namespace {

class TarWriter {
 public:
  explicit TarWriter(const TempFile& output)
      : tar_(archive_write_new()), fd_(output.fd()), folder_(output.path().parent_path()) {
    if (!tar_) throw std::bad_alloc{};
    check(archive_write_set_format_gnutar(tar_.get()));  // It takes files beyond 8 GiB.
    check(archive_write_set_bytes_per_block(tar_.get(), 0));
    check(archive_write_open_fd(tar_.get(), fd_));
  }

  void begin(const std::string& name, std::uint64_t size_bytes) {
    const std::unique_ptr<archive_entry, Free> entry{archive_entry_new()};
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size_bytes));
    check(archive_write_header(tar_.get(), entry.get()));
  }
  void write(std::string_view bytes) {
    check(archive_write_data(tar_.get(), bytes.data(), bytes.size()));
    start_writeback();
  }
  void add(const std::string& name, std::string_view bytes) {
    begin(name, bytes.size());
    write(bytes);
  }
  void finish() { check(archive_write_close(tar_.get())); }

 private:
  struct Free {
    void operator()(archive* handle) const noexcept { archive_free(handle); }
    void operator()(archive_entry* entry) const noexcept { archive_entry_free(entry); }
  };

  void check(la_ssize_t result) const {
    if (result < 0) throw os_error(archive_errno(tar_.get()), "write the bundle in", folder_);
  }

  // Keeps the disk busy meanwhile. Only a hint: the fsync that publishes the file reports failures.
  void start_writeback() {
    constexpr off_t kStretchBytes = 8L << 20;
    const off_t end = archive_filter_bytes(tar_.get(), -1) / kStretchBytes * kStretchBytes;
    if (end == started_bytes_) return;
    ::sync_file_range(fd_, started_bytes_, end - started_bytes_, SYNC_FILE_RANGE_WRITE);
    started_bytes_ = end;
  }

  std::unique_ptr<archive, Free> tar_;
  int fd_;
  std::string folder_;
  off_t started_bytes_ = 0;
};

// Returns the bundle's id.
Digest add_manifest(TarWriter& tar, const Manifest& manifest) {
  const std::string text = manifest.serialize();
  const Digest id = Digest::of(text);
  tar.add(kManifestMember, text);
  tar.add(kChecksumMember, checksum_line_for(id));
  return id;
}

}  // namespace

std::set<Blob> blobs_to_pack(const Manifest& manifest, const Baseline* since) {
  std::set<Blob> blobs = manifest.blobs();
  if (since != nullptr) {
    std::erase_if(blobs, [&](const Blob& blob) { return since->blobs.contains(blob); });
  }
  return blobs;
}

std::vector<Blob> write_bundle(const TempFile& output, const Manifest& manifest,
                               const BlobSource& source, Progress& progress,
                               const Baseline* since) {
  TarWriter tar{output};
  const Digest id = add_manifest(tar, manifest);
  const std::set<Blob> blobs = blobs_to_pack(manifest, since);
  if (since != nullptr) tar.add(kDeltaMember, DeltaNote::of(id, since->name, blobs).serialize());

  progress.step("bundle", "packing", total_size_of(blobs));
  BlobChecker checker;
  std::set<Blob> faulty;
  for (const auto& blob : blobs) {
    const auto opened = source.open(blob.digest);
    if (!opened || opened->size_bytes != blob.size_bytes) {
      faulty.insert(blob);
      continue;
    }
    tar.begin(std::string{kBlobMemberPrefix} + blob.digest.hex(), blob.size_bytes);
    checker.pass(blob, *opened, "a stored file", [&](std::string_view bytes) {
      tar.write(bytes);
      progress.advance("bundle", bytes.size());
    });
  }
  tar.finish();
  faulty.merge(checker.wrong_blobs());
  progress.finish("bundle");
  return {faulty.begin(), faulty.end()};
}

}  // namespace airgap
