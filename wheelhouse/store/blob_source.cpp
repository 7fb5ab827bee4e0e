#include "wheelhouse/store/blob_source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace airgap {

OpenBlob::Stretch OpenBlob::stretch_at(std::uint64_t position) const {
  const std::uint64_t at = offset + position;
  const std::uint64_t left = size_bytes - position;
  if (!parts) return {file->get(), static_cast<off_t>(at), left};
  const auto next = std::ranges::upper_bound(*parts, at, {}, &FilePart::start);
  const FilePart& part = *(next - 1);
  return {part.file.get(), static_cast<off_t>(at - part.start),
          next == parts->end() ? left : std::min(left, next->start - at)};
}

ssize_t OpenBlob::read_at(std::uint64_t position, std::span<char> buffer) const {
  const Stretch stretch = stretch_at(position);
  return TEMP_FAILURE_RETRY(::pread(stretch.fd, buffer.data(),
                                    std::min(stretch.size_bytes, buffer.size()), stretch.offset));
}

void OpenBlob::read(const ByteSink& sink, std::string_view subject) const {
  for (std::uint64_t position = 0; position < size_bytes;) {
    const Stretch stretch = stretch_at(position);
    read_range(stretch.fd, static_cast<std::uint64_t>(stretch.offset), stretch.size_bytes, subject,
               sink);
    position += stretch.size_bytes;
  }
}

std::string OpenBlob::text() const {
  std::string all;
  all.reserve(size_bytes);
  read([&](std::string_view bytes) { all += bytes; });
  return all;
}

Digest OpenBlob::digest() const {
  Hasher hasher;
  read([&](std::string_view bytes) { hasher.add(bytes); });
  return hasher.finish();
}

OpenBlob OpenBlob::of_file(const fs::path& path) {
  return {std::make_shared<Fd>(open_file(path, O_RDONLY)), 0, fs::file_size(path)};
}

}  // namespace airgap
