#include "wheelhouse/bundle/bundle_members.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include "core/error.hpp"
#include "wheelhouse/bundle/carried.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {
namespace {

Error unreadable_bundle(const fs::path& path, std::string_view why) {
  return {Code::BundleUnreadable, fmt::format("cannot read '{}': {}", path.string(), why),
          "check the path; 'sky-airgap bundle' makes a bundle"};
}

struct TarCursor {
  const OpenBlob& tar;
  std::uint64_t position = 0;
  std::array<char, 4096> buffer{};

  static la_ssize_t read(archive* /*handle*/, void* self, const void** bytes) {
    auto& cursor = *static_cast<TarCursor*>(self);
    *bytes = cursor.buffer.data();
    const ssize_t count = cursor.tar.read_at(cursor.position, cursor.buffer);
    if (count > 0) cursor.position += static_cast<std::uint64_t>(count);
    return count;
  }
  static la_int64_t skip(archive* /*handle*/, void* self, la_int64_t wanted) {
    auto& cursor = *static_cast<TarCursor*>(self);
    const auto count =
        std::min(static_cast<std::uint64_t>(wanted), cursor.tar.size_bytes - cursor.position);
    cursor.position += count;
    return static_cast<la_int64_t>(count);
  }
};

std::uint64_t most_bytes_of_document(std::string_view name) {
  if (name == kManifestMember) return kMaxManifestBytes;
  return has({kChecksumMember, kDeltaMember, kSignatureMember, kCarriedSums, kCarriedSignature},
             name)
             ? 65536
             : 0;
}

}  // namespace

std::string checksum_line_for(const Digest& manifest) {
  return fmt::format("{}  {}\n", manifest.hex(), kManifestMember);
}

BundleMembers::BundleMembers(const fs::path& path) : path_(path), parts_(PartList::read(path)) {
  if (const fs::path whole = bundle_of_part(path); !parts_ && whole != path) {
    parts_ = PartList::read(whole);
    if (parts_) path_ = whole;
  }
  open_tar();
  read_headers();
  if (!has_document(kManifestMember)) {
    throw unreadable_bundle(
        path_, "it has no manifest, so it is cut short or not a sky-airgap bundle" + blame_parts());
  }
}

void BundleMembers::open_tar() {
  if (parts_) {
    tar_ = parts_->open(path_);
  } else if (fs::is_regular_file(path_)) {
    tar_ = OpenBlob::of_file(path_);
  } else if (fs::exists(part_path(path_, 0))) {
    throw Error{Code::BundleUnreadable,
                fmt::format("'{}', the list of a split bundle's parts, is missing", path_.string()),
                "copy it beside the parts, or join them in order with cat"};
  } else {
    throw unreadable_bundle(path_, "there is no such file");
  }
}

void BundleMembers::read_headers() {
  TarCursor cursor{tar_};
  const std::unique_ptr<archive, int (*)(archive*)> tar{archive_read_new(), archive_read_free};
  if (!tar) throw std::bad_alloc{};
  archive_read_support_format_tar(tar.get());
  if (archive_read_open2(tar.get(), &cursor, nullptr, TarCursor::read, TarCursor::skip, nullptr) !=
      ARCHIVE_OK) {
    throw unreadable_bundle(path_, "it is not a sky-airgap bundle" + blame_parts());
  }
  archive_entry* entry = nullptr;
  int status = ARCHIVE_OK;
  while ((status = archive_read_next_header(tar.get(), &entry)) == ARCHIVE_OK) {
    const char* raw_name = archive_entry_pathname(entry);
    const std::string_view name = raw_name != nullptr ? raw_name : "";
    const Extent extent{static_cast<std::uint64_t>(archive_filter_bytes(tar.get(), 0)),
                        static_cast<std::uint64_t>(archive_entry_size(entry))};
    if (extent.size_bytes > tar_.size_bytes - extent.offset ||
        blobs_.size() + others_.size() > kMaxManifestEntries)
      break;
    if (name == kManifestMember && extent.size_bytes > kMaxManifestBytes) {
      throw unreadable_bundle(path_,
                              "its manifest is larger than " + human_size(kMaxManifestBytes));
    }
    const bool is_file =
        archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr;
    const auto digest = name.starts_with(kBlobMemberPrefix)
                            ? Digest::parse(name.substr(kBlobMemberPrefix.size()))
                            : std::nullopt;
    if (is_file && digest) {
      blobs_[*digest] = extent;
    } else if (is_file && extent.size_bytes > 0 &&
               extent.size_bytes <= most_bytes_of_document(name)) {
      documents_[std::string{name}] = extent;
    } else if (archive_entry_filetype(entry) != AE_IFDIR) {
      others_.emplace_back(
          name.substr(0, 256),
          is_file ? std::optional{tar_.slice(extent.offset, extent.size_bytes)} : std::nullopt);
    }
  }
  if (status != ARCHIVE_EOF) {
    const char* why = archive_error_string(tar.get());
    fault_ = why != nullptr ? why : "it ends early";
  }
}

std::vector<fs::path> BundleMembers::part_paths() const {
  std::vector<fs::path> paths;
  while (parts_ && paths.size() < parts_->parts.size())
    paths.push_back(part_path(path_, paths.size()));
  return paths;
}

std::string BundleMembers::blame_parts() const {
  const Strings damaged = parts_ ? parts_->damaged_in(path_) : Strings{};
  return damaged.empty() ? "" : "\nthe damage is in " + join(damaged, ", ");
}

std::optional<OpenBlob> BundleMembers::open(const Digest& digest) const {
  const auto found = blobs_.find(digest);
  if (found == blobs_.end()) return {};
  return tar_.slice(found->second.offset, found->second.size_bytes);
}

bool BundleMembers::holds(const Blob& blob) const {
  const auto found = blobs_.find(blob.digest);
  return found != blobs_.end() && found->second.size_bytes == blob.size_bytes;
}

std::string BundleMembers::document(const std::string& name) const {
  const auto found = documents_.find(name);
  return found == documents_.end()
             ? ""
             : tar_.slice(found->second.offset, found->second.size_bytes).text();
}

}  // namespace airgap
