#include "wheelhouse/bundle_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "core/error.hpp"

namespace airgap {
namespace {

constexpr const char* kManifestName = "manifest.json";
constexpr const char* kChecksumName = "manifest.sha256";
constexpr std::string_view kBlobPrefix = "blobs/sha256/";
constexpr std::uint64_t kMaxManifestBytes = 256UL << 20;
constexpr const char* kCopyAgain =
    "copy the bundle again, or make it again with 'sky-airgap bundle --locked'";

struct FreeArchive {
  void operator()(archive* handle) const noexcept { archive_free(handle); }
  void operator()(archive_entry* entry) const noexcept { archive_entry_free(entry); }
};
using Archive = std::unique_ptr<archive, FreeArchive>;

std::string last_error(archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "it ends early";
}

std::string checksum_line(std::string_view manifest_text) {
  return fmt::format("{}  {}\n", Digest::of(manifest_text).hex(), kManifestName);
}

std::uint64_t total_size(const std::set<Blob>& blobs) {
  std::uint64_t total = 0;
  for (const auto& blob : blobs) total += blob.size_bytes;
  return total;
}

class TarWriter {
 public:
  explicit TarWriter(const TempFile& output)
      : tar_(archive_write_new()), folder_(output.path().parent_path()) {
    if (!tar_) throw std::bad_alloc{};
    check(archive_write_set_format_gnutar(tar_.get()));  // It takes files beyond 8 GiB.
    check(archive_write_set_bytes_per_block(tar_.get(), 0));
    check(archive_write_open_fd(tar_.get(), output.fd()));
  }

  void begin(const std::string& name, std::uint64_t size_bytes) {
    const std::unique_ptr<archive_entry, FreeArchive> entry{archive_entry_new()};
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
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
  void check(la_ssize_t result) const {
    if (result < 0) throw os_error(archive_errno(tar_.get()), "write the bundle in", folder_);
  }

  Archive tar_;
  std::string folder_;
};

}  // namespace

BundleFile::BundleFile(const fs::path& path) : path_(path) {
  const auto unreadable = [&](std::string_view why) {
    return Error{Code::BundleUnreadable, fmt::format("cannot read '{}': {}", path.string(), why),
                 "check the path; 'sky-airgap bundle' makes a bundle"};
  };
  if (!fs::is_regular_file(path)) throw unreadable("there is no such file");
  file_ = std::make_shared<Fd>(open_file(path, O_RDONLY));
  const std::uint64_t file_bytes = fs::file_size(path);

  const Archive tar{archive_read_new()};
  if (!tar) throw std::bad_alloc{};
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_fd(tar.get(), file_->get(), 4096) != ARCHIVE_OK) {
    throw unreadable("it is not a sky-airgap bundle");
  }
  std::string checksum;
  archive_entry* entry = nullptr;
  int status = ARCHIVE_OK;
  while ((status = archive_read_next_header(tar.get(), &entry)) == ARCHIVE_OK) {
    const char* raw_name = archive_entry_pathname(entry);
    const std::string_view name = raw_name != nullptr ? raw_name : "";
    const Extent extent{static_cast<std::uint64_t>(archive_filter_bytes(tar.get(), 0)),
                        static_cast<std::uint64_t>(archive_entry_size(entry))};
    if (extent.offset + extent.size_bytes > file_bytes) break;
    if (name.starts_with(kBlobPrefix)) {
      if (const auto digest = Digest::parse(name.substr(kBlobPrefix.size()))) {
        extents_[*digest] = extent;
      }
    } else if ((name == kManifestName || name == kChecksumName) &&
               extent.size_bytes <= kMaxManifestBytes) {
      std::string& text = name == kManifestName ? manifest_text_ : checksum;
      read_range(file_->get(), extent.offset, extent.size_bytes, path.native(),
                 [&](std::string_view bytes) { text += bytes; });
    }
  }
  if (status != ARCHIVE_EOF) tar_fault_ = last_error(tar.get());

  if (manifest_text_.empty()) {
    throw unreadable("it has no manifest, so it is cut short or not a sky-airgap bundle");
  }
  if (checksum != checksum_line(manifest_text_)) {
    throw Error{Code::BundleDamaged,
                fmt::format("the manifest of '{}' does not match its checksum", path.string()),
                kCopyAgain};
  }
  manifest_ = Manifest::parse(manifest_text_, fmt::format("'{}'", path.string()));
}

std::optional<OpenBlob> BundleFile::open(const Digest& digest) const {
  const auto found = extents_.find(digest);
  if (found == extents_.end()) return {};
  return OpenBlob{file_, found->second.offset, found->second.size_bytes};
}

bool BundleFile::holds(const Blob& blob) const {
  const auto found = extents_.find(blob.digest);
  return found != extents_.end() && found->second.size_bytes == blob.size_bytes;
}

void BundleFile::refuse_if_any(const std::set<Blob>& blobs, std::string_view fault) const {
  if (blobs.empty()) return;
  std::map<Blob, std::string> labels;
  for (const auto& route : manifest_.routes) labels[route.blob] = route.path;
  for (const auto& artifact : manifest_.artifacts) {
    labels[artifact.blob] = trim(artifact.kind + " " + artifact.name + " " + artifact.version);
  }
  constexpr std::size_t kMostNamed = 10;
  Strings names;
  for (const auto& blob : blobs) {
    if (names.size() == kMostNamed) {
      names.push_back(fmt::format("and {} more", blobs.size() - kMostNamed));
      break;
    }
    names.push_back(labels.contains(blob) ? labels[blob] : blob.digest.hex());
  }
  throw Error{Code::BundleDamaged,
              fmt::format("'{}' {} {}:\n  {}", path_.string(), fault,
                          count_of(blobs.size(), "file"), join(names, "\n  ")),
              kCopyAgain};
}

void BundleFile::require_complete() const {
  std::set<Blob> missing = manifest_.blobs();
  std::erase_if(missing, [&](const Blob& blob) { return holds(blob); });
  refuse_if_any(missing, "is cut short or damaged, and lacks");
  if (!tar_fault_.empty()) {
    throw Error{Code::BundleDamaged, fmt::format("'{}' is damaged: {}", path_.string(), tar_fault_),
                kCopyAgain};
  }
}

void BundleFile::verify(Progress& progress) const {
  require_complete();
  const std::set<Blob> blobs = manifest_.blobs();
  std::set<Blob> wrong;
  progress.step("verify", "hashing", total_size(blobs));
  for (const auto& blob : blobs) {
    Hasher hasher;
    read_range(file_->get(), extents_.at(blob.digest).offset, blob.size_bytes, path_.native(),
               [&](std::string_view bytes) {
                 hasher.add(bytes);
                 progress.advance("verify", bytes.size());
               });
    if (hasher.finish() != blob.digest) wrong.insert(blob);
  }
  progress.finish("verify");
  refuse_if_any(wrong, "has the wrong bytes in");
}

std::vector<Blob> write_bundle(const TempFile& output, const Manifest& manifest,
                               const BlobSource& source, Progress& progress) {
  const std::string text = manifest.serialize();
  const std::set<Blob> blobs = manifest.blobs();
  progress.step("bundle", "packing", total_size(blobs));
  TarWriter tar{output};
  tar.add(kManifestName, text);
  tar.add(kChecksumName, checksum_line(text));
  std::vector<Blob> faulty;
  for (const auto& blob : blobs) {
    const auto opened = source.open(blob.digest);
    if (!opened || opened->size_bytes != blob.size_bytes) {
      faulty.push_back(blob);
      continue;
    }
    Hasher hasher;
    tar.begin(std::string{kBlobPrefix} + blob.digest.hex(), blob.size_bytes);
    opened->read([&](std::string_view bytes) {
      hasher.add(bytes);
      tar.write(bytes);
      progress.advance("bundle", bytes.size());
    });
    if (hasher.finish() != blob.digest) faulty.push_back(blob);
  }
  tar.finish();
  progress.finish("bundle");
  return faulty;
}

}  // namespace airgap
