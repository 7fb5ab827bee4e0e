#pragma once

#include <map>
#include <string>

#include "wheelhouse/bundle/parts.hpp"

namespace airgap {

inline constexpr const char* kManifestMember = "manifest.json";
inline constexpr const char* kChecksumMember = "manifest.sha256";
inline constexpr const char* kSignatureMember = "manifest.json.minisig";
inline constexpr const char* kDeltaMember = "delta.json";
inline constexpr std::string_view kBlobMemberPrefix = "blobs/sha256/";

// The content of manifest.sha256.
std::string checksum_line_for(const Digest& manifest);

// The positions of the members in a bundle's tar. Reads only the headers, and verifies nothing.
class BundleMembers : public BlobSource {
 public:
  // Takes a split bundle by its own name or by a part's. Throws Code::BundleUnreadable for a file
  // that is no tar, or has no manifest.
  explicit BundleMembers(const fs::path& path);

  std::optional<OpenBlob> open(const Digest& digest) const override;
  bool holds(const Blob& blob) const;

  // One of the members that are named above.
  bool has_document(const std::string& name) const { return documents_.contains(name); }
  std::string document(const std::string& name) const;  // Empty when it is absent.

  // The members that are not documents, blobs or folders. Only plain files have bytes.
  using Others = std::vector<std::pair<std::string, std::optional<OpenBlob>>>;
  const Others& others() const { return others_; }

  // Why the headers could not be read to the end; empty when they could.
  const std::string& fault() const { return fault_; }

  std::uint64_t size_bytes() const { return tar_.size_bytes; }
  std::vector<fs::path> part_paths() const;  // None unless it is split.
  // For an error: a line that names the damaged parts, or nothing. It reads them all.
  std::string blame_parts() const;

 private:
  void open_tar();
  void read_headers();

  struct Extent {
    std::uint64_t offset, size_bytes;
  };

  fs::path path_;
  std::optional<PartList> parts_;
  OpenBlob tar_;
  std::map<Digest, Extent> blobs_;
  std::map<std::string, Extent> documents_;
  Others others_;
  std::string fault_;
};

}  // namespace airgap
