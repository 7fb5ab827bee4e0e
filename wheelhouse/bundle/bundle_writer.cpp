// write_bundle: the tar that BundleFile reads.
#include <archive.h>
#include <archive_entry.h>

#include "core/error.hpp"
#include "wheelhouse/bundle/blob_checker.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap {
namespace {

class TarWriter {
 public:
  explicit TarWriter(BundleOutput& output) : output_(output), tar_(archive_write_new()) {
    if (!tar_) throw std::bad_alloc{};
    check(archive_write_set_format_gnutar(tar_.get()));  // It takes files beyond 8 GiB.
    check(archive_write_set_bytes_per_block(tar_.get(), 0));
    check(archive_write_open(tar_.get(), this, nullptr, &TarWriter::on_bytes, nullptr));
  }

  void begin(const std::string& name, std::uint64_t size_bytes, mode_t mode = 0644) {
    const std::unique_ptr<archive_entry, Free> entry{archive_entry_new()};
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size_bytes));
    check(archive_write_header(tar_.get(), entry.get()));
  }
  void write(std::string_view bytes) {
    check(archive_write_data(tar_.get(), bytes.data(), bytes.size()));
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
    if (thrown_) std::rethrow_exception(thrown_);
    if (result < 0) throw os_error(archive_errno(tar_.get()), "write", "the bundle");
  }

  static la_ssize_t on_bytes(archive* /*handle*/, void* self, const void* bytes,
                             std::size_t count) {
    auto& writer = *static_cast<TarWriter*>(self);
    try {
      if (std::uncaught_exceptions() > 0) return -1;  // Stops libarchive padding a partial file.
      writer.output_.write({static_cast<const char*>(bytes), count});
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      writer.thrown_ = std::current_exception();
      return -1;
    }
  }

  BundleOutput& output_;
  std::exception_ptr thrown_;
  std::unique_ptr<archive, Free> tar_;
};

// Returns the bundle's id.
Digest add_manifest(TarWriter& tar, const Manifest& manifest, const SigningKey* key) {
  const std::string text = manifest.serialize();
  const Digest id = Digest::of(text);
  tar.add(kManifestMember, text);
  tar.add(kChecksumMember, checksum_line_for(id));
  if (key != nullptr) tar.add(kSignatureMember, key->sign(text, "sky-airgap bundle " + id.hex()));
  return id;
}

void add_carried(TarWriter& tar, const CarriedFiles& files, const SigningKey* key) {
  if (files.empty()) return;
  std::string sums;
  for (const CarriedFile& file : files) {
    Hasher hasher;
    const auto pass = [&](std::string_view bytes) {
      hasher.add(bytes);
      tar.write(bytes);
    };
    if (file.source.empty()) {
      tar.begin(kCarriedFolder + file.name, file.text.size());
      pass(file.text);
    } else {
      const OpenBlob program = OpenBlob::of_file(file.source);
      tar.begin(kCarriedFolder + file.name, program.size_bytes, 0755);
      program.read(pass);
    }
    sums += hasher.finish().hex() + "  " + kCarriedFolder + file.name + "\n";
  }
  tar.add(kCarriedSums, sums);
  if (key != nullptr) tar.add(kCarriedSignature, key->sign(sums, "sky-airgap's own files"));
}

}  // namespace

std::set<Blob> blobs_to_pack(const Manifest& manifest, const Baseline* since) {
  std::set<Blob> blobs = manifest.blobs();
  if (since != nullptr) {
    std::erase_if(blobs, [&](const Blob& blob) { return since->blobs.contains(blob); });
  }
  return blobs;
}

std::vector<Blob> write_bundle(BundleOutput& output, const Manifest& manifest,
                               const BlobSource& source, Progress& progress, const Baseline* since,
                               const SigningKey* key, const CarriedFiles& carried) {
  TarWriter tar{output};
  const Digest id = add_manifest(tar, manifest, key);
  const std::set<Blob> blobs = blobs_to_pack(manifest, since);
  if (since != nullptr) tar.add(kDeltaMember, DeltaNote::of(id, since->name, blobs).serialize());
  add_carried(tar, carried, key);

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
