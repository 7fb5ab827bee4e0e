#include "wheelhouse/bundle_members.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "core/error.hpp"

namespace airgap {

std::string checksum_line_for(const Digest& manifest) {
  return fmt::format("{}  {}\n", manifest.hex(), kManifestMember);
}

BundleMembers::BundleMembers(const fs::path& path) : subject_(path) {
  constexpr std::uint64_t kMaxDocumentBytes = 256UL << 20;
  const auto unreadable = [&](std::string_view why) {
    return Error{Code::BundleUnreadable, fmt::format("cannot read '{}': {}", subject_, why),
                 "check the path; 'sky-airgap bundle' makes a bundle"};
  };
  if (!fs::is_regular_file(path)) throw unreadable("there is no such file");
  file_ = std::make_shared<Fd>(open_file(path, O_RDONLY));
  const std::uint64_t file_bytes = fs::file_size(path);

  const std::unique_ptr<archive, int (*)(archive*)> tar{archive_read_new(), archive_read_free};
  if (!tar) throw std::bad_alloc{};
  archive_read_support_format_tar(tar.get());
  if (archive_read_open_fd(tar.get(), file_->get(), 4096) != ARCHIVE_OK) {
    throw unreadable("it is not a sky-airgap bundle");
  }
  archive_entry* entry = nullptr;
  int status = ARCHIVE_OK;
  while ((status = archive_read_next_header(tar.get(), &entry)) == ARCHIVE_OK) {
    const char* raw_name = archive_entry_pathname(entry);
    const std::string_view name = raw_name != nullptr ? raw_name : "";
    const Extent extent{static_cast<std::uint64_t>(archive_filter_bytes(tar.get(), 0)),
                        static_cast<std::uint64_t>(archive_entry_size(entry))};
    if (extent.offset + extent.size_bytes > file_bytes) break;
    if (name.starts_with(kBlobMemberPrefix)) {
      if (const auto digest = Digest::parse(name.substr(kBlobMemberPrefix.size()))) {
        blobs_[*digest] = extent;
      }
    } else if ((name == kManifestMember || name == kChecksumMember || name == kDeltaMember) &&
               extent.size_bytes > 0 && extent.size_bytes <= kMaxDocumentBytes) {
      documents_[std::string{name}] = extent;
    }
  }
  if (status != ARCHIVE_EOF) {
    const char* why = archive_error_string(tar.get());
    fault_ = why != nullptr ? why : "it ends early";
  }
  if (!has_document(kManifestMember)) {
    throw unreadable("it has no manifest, so it is cut short or not a sky-airgap bundle");
  }
}

std::optional<OpenBlob> BundleMembers::open(const Digest& digest) const {
  const auto found = blobs_.find(digest);
  if (found == blobs_.end()) return {};
  return OpenBlob{file_, found->second.offset, found->second.size_bytes};
}

bool BundleMembers::holds(const Blob& blob) const {
  const auto found = blobs_.find(blob.digest);
  return found != blobs_.end() && found->second.size_bytes == blob.size_bytes;
}

std::string BundleMembers::document(const std::string& name) const {
  std::string text;
  if (const auto found = documents_.find(name); found != documents_.end()) {
    text.reserve(found->second.size_bytes);
    read_range(file_->get(), found->second.offset, found->second.size_bytes, subject_,
               [&](std::string_view bytes) { text += bytes; });
  }
  return text;
}

}  // namespace airgap
