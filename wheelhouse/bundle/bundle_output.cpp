#include "wheelhouse/bundle/bundle_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/error.hpp"

namespace airgap {
namespace {

std::size_t count_of_old_parts(const fs::path& bundle) try {
  return PartList::read(bundle).value_or(PartList{}).parts.size();
} catch (const Error&) {
  return 0;
}

}  // namespace

BundleOutput::BundleOutput(fs::path folder, std::optional<std::uint64_t> part_bytes)
    : folder_(std::move(folder)), part_bytes_(part_bytes) {
  files_.emplace_back(folder_);
  if (part_bytes_) hasher_.emplace();
}

void BundleOutput::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (written_bytes_ == part_bytes_) {
      end_part();
      files_.emplace_back(folder_);
    }
    const std::string_view piece =
        bytes.substr(0, part_bytes_.value_or(UINT64_MAX) - written_bytes_);
    write_all(files_.back().fd(), piece, folder_.native());
    if (hasher_) hasher_->add(piece);
    written_bytes_ += piece.size();
    bytes.remove_prefix(piece.size());
    start_writeback();
  }
}

void BundleOutput::end_part() {
  if (!hasher_) return;
  const OpenBlob part{std::make_shared<Fd>(open_file(files_.back().path(), O_RDONLY)), 0,
                      written_bytes_};
  list_.parts.push_back({{hasher_->finish(), written_bytes_}, digest_of_ends(part)});
  hasher_.emplace();
  written_bytes_ = flushing_bytes_ = 0;
}

// Starts writing to disk early. Only a hint: the fsync that publishes the file reports failures.
void BundleOutput::start_writeback() {
  constexpr std::uint64_t kStretchBytes = 8UL << 20;
  const std::uint64_t end = written_bytes_ / kStretchBytes * kStretchBytes;
  if (end == flushing_bytes_) return;
  ::sync_file_range(files_.back().fd(), static_cast<off_t>(flushing_bytes_),
                    static_cast<off_t>(end - flushing_bytes_), SYNC_FILE_RANGE_WRITE);
  flushing_bytes_ = end;
}

void BundleOutput::publish(const fs::path& target) {
  const std::size_t old_count = count_of_old_parts(target);
  if (part_bytes_) {
    end_part();
    // Do everything that can fail on a full disk before replacing the first part.
    TempFile staged_list{folder_};
    write_all(staged_list.fd(), list_.serialize(), target.native());
    for (const TempFile& file : files_) check_errno(::fsync(file.fd()), "flush", folder_.native());
    std::size_t index = 0;
    for (TempFile& file : files_) file.publish(part_path(target, index++));
    staged_list.publish(target);
  } else {
    files_.front().publish(target);
  }
  for (std::size_t index = list_.parts.size(); index < old_count; ++index) {
    fs::remove(part_path(target, index));
  }
}

}  // namespace airgap
