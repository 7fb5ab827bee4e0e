#pragma once

#include <functional>

#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

// `subject` names the archive in errors, which are Code::Unsupported.

// Streams the first member whose name is wanted, out of a zip, a compressed tar, or the tars inside
// a .conda or .deb file. False when there is none.
bool read_member(const OpenBlob& archive, std::string_view subject,
                 const std::function<bool(std::string_view name)>& wanted, const ByteSink& sink);

struct TarMember {
  enum class Kind : std::uint8_t { File, Symlink, HardLink, Other };
  Kind kind = Kind::Other;
  // Both are from the tar's root, with no leading slash and no "." or "..".
  std::string name, link;
  std::uint64_t size_bytes = 0;
  std::time_t modified = 0;  // A zip's is in this machine's time zone.
  std::function<void(const ByteSink&)> read;
};
// Goes once through a tar that may be compressed.
void each_member(const OpenBlob& tar, std::string_view subject,
                 const std::function<void(const TarMember&)>& visit);

void each_zip_member(const OpenBlob& zip, std::string_view subject,
                     const std::function<void(const TarMember&)>& visit);

void compress_with_zstd(const OpenBlob& file, const ByteSink& sink);

// Streams a file that may be compressed, as plain bytes.
void decompress(const OpenBlob& file, std::string_view subject, const ByteSink& sink);

}  // namespace airgap
