#pragma once

#include <map>
#include <string>

#include "wheelhouse/blob_source.hpp"

namespace airgap {

inline constexpr const char* kManifestMember = "manifest.json";
inline constexpr const char* kChecksumMember = "manifest.sha256";
inline constexpr const char* kDeltaMember = "delta.json";
inline constexpr std::string_view kBlobMemberPrefix = "blobs/sha256/";

// The content of manifest.sha256.
std::string checksum_line_for(const Digest& manifest);

// Where the members of a bundle's tar lie. Reads only the headers, and judges nothing.
class BundleMembers : public BlobSource {
 public:
  // Throws Code::BundleUnreadable for a file that is no tar, or has no manifest.
  explicit BundleMembers(const fs::path& path);

  std::optional<OpenBlob> open(const Digest& digest) const override;
  bool holds(const Blob& blob) const;

  // One of the members that are named above.
  bool has_document(const std::string& name) const { return documents_.contains(name); }
  std::string document(const std::string& name) const;  // Empty when it is absent.

  // Why the headers could not be read to the end; empty when they could.
  const std::string& fault() const { return fault_; }

 private:
  struct Extent {
    std::uint64_t offset, size_bytes;
  };

  std::string subject_;
  std::shared_ptr<const Fd> file_;
  std::map<Digest, Extent> blobs_;
  std::map<std::string, Extent> documents_;
  std::string fault_;
};

}  // namespace airgap
