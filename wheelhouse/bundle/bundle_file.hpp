#pragma once

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/progress.hpp"
#include "wheelhouse/bundle/bundle_members.hpp"
#include "wheelhouse/bundle/bundle_output.hpp"
#include "wheelhouse/bundle/carried.hpp"
#include "wheelhouse/bundle/delta.hpp"
#include "wheelhouse/bundle/signature.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

// A bundle is a plain tar: manifest.json, manifest.sha256, any signature, then blobs/sha256/HEX in
// order. A delta has the same manifest, then delta.json, and only the blobs that its base lacks.
// Opening one reads only the headers and the manifest.
class BundleFile : public BlobSource {
 public:
  explicit BundleFile(const fs::path& path);

  const fs::path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  const std::string& manifest_text() const { return manifest_text_; }
  // The manifest's hash, which is the mirror's generation. A delta has its full bundle's id.
  Digest id() const { return id_; }

  const BundleMembers& members() const { return members_; }

  std::string signature() const { return members_.document(kSignatureMember); }  // Empty for none.
  // Throws Code::Untrusted unless one of the keys signed the manifest. With no keys, all pass.
  void require_trusted(const PublicKeys& keys) const;

  bool carries_files() const { return !members_.others().empty(); }
  bool is_delta() const { return delta_.has_value(); }
  std::optional<DeltaBase> base() const;  // Absent for a full bundle.

  // Absent for a blob that a delta omits.
  std::optional<OpenBlob> open(const Digest& digest) const override;
  // Throws Code::BundleDamaged, perhaps after the sink got wrong bytes.
  void read_checked(const Blob& blob, const ByteSink& sink) const;
  std::string checked_text(const Blob& blob) const;
  bool holds(const Blob& blob) const { return members_.holds(blob); }
  std::set<Blob> held_blobs() const;  // Those of the manifest's that this file has.

  // Both throw Code::BundleDamaged, naming what is missing or wrong. Only verify reads the blobs.
  // Blobs that a delta omits on purpose do not count as missing.
  void require_complete() const;
  void verify(Progress& progress) const;

  // Throws Code::BundleIncomplete when this is a delta that omits any of what `command` needs.
  void require_held(const std::set<Blob>& needed, std::string_view command) const;

  // For a message: "2 files:" and the names of the first few.
  std::string list_of(const std::set<Blob>& blobs) const;

 private:
  Error damaged(std::string_view how) const;
  void verify_carried() const;

  fs::path path_;
  BundleMembers members_;
  std::string manifest_text_;
  Digest id_;
  Manifest manifest_;
  std::optional<DeltaNote> delta_;
};

// What a delta is made against.
struct Baseline {
  DeltaBase name;
  std::set<Blob> blobs;
};

// Writes the bundle into `output`, which the caller then publishes; with `since`, a delta. Equal
// manifests give equal bytes. Each blob is hashed as it is copied; those that are absent or wrong
// are returned in order, and the output is then of no use.
[[nodiscard]] std::vector<Blob> write_bundle(BundleOutput& output, const Manifest& manifest,
                                             const BlobSource& source, Progress& progress,
                                             const Baseline* since = nullptr,
                                             const SigningKey* key = nullptr,
                                             const CarriedFiles& carried = {});

// The blobs that write_bundle copies.
std::set<Blob> blobs_to_pack(const Manifest& manifest, const Baseline* since);

std::uint64_t total_size_of(const std::set<Blob>& blobs);

}  // namespace airgap
