#pragma once

#include <set>
#include <string>

#include "core/digest.hpp"

namespace airgap {

// The bundle or lock that has the blobs which a delta omits.
struct DeltaBase {
  std::string kind;  // "bundle" or "lock".
  Digest id;         // The bundle's id, or the SHA-256 of the lock's file.

  std::string text() const { return kind + " " + id.short_hex(); }
};

// A delta's delta.json. It names no blob, so its size is fixed.
struct DeltaNote {
  DeltaBase base;
  std::uint64_t files = 0;  // How many blobs the delta holds.
  Digest seal;              // A hash of the manifest's id, the base and those blobs' names.

  static DeltaNote of(const Digest& manifest, const DeltaBase& base, const std::set<Blob>& held);

  // `what` names the delta in errors, which are Code::BundleDamaged or Code::FormatTooNew.
  static DeltaNote parse(std::string_view text, std::string_view what);
  std::string serialize() const;
};

inline constexpr const char* kCopyDeltaAgain =
    "copy the delta again, or make it again with 'sky-airgap bundle --locked --since OLD'";

}  // namespace airgap
