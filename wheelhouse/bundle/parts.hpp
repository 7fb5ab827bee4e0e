#pragma once

#include "core/text.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

inline constexpr std::size_t kMostParts = 999;

// A split bundle is the slices NAME.001, NAME.002 and so on of its tar, and this list of them,
// which stands under the bundle's own name.
struct PartList {
  struct Part {
    Blob blob;
    Digest ends;  // A hash of its first and last bytes, to quickly spot another bundle's part.
  };
  std::vector<Part> parts;

  // Absent when the file is no such list.
  static std::optional<PartList> read(const fs::path& bundle);
  std::string serialize() const;

  // Throws Code::BundleDamaged, naming each part that is missing, truncated or from another bundle.
  OpenBlob open(const fs::path& bundle) const;
  Strings damaged_in(const fs::path& bundle) const;  // Hashes them all.
};

Digest digest_of_ends(const OpenBlob& part);

fs::path part_path(const fs::path& bundle, std::size_t index);
// The bundle that a part belongs to by its name; any other path as it is.
fs::path bundle_of_part(const fs::path& path);

}  // namespace airgap
