#pragma once

#include "settings/clients/mirror_service.hpp"
#include "settings/facts.hpp"
#include "settings/wishes.hpp"
#include "wheelhouse/relay/receipt.hpp"
#include "wheelhouse/store/manifest.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

// A bundle's manifest, and the store on this machine that holds its blobs or is about to.
class Content {
 public:
  Content(const Tree& tree, const std::string& store_dir, std::string manifest_text);

  // Absent when the store has no valid manifest with that hash.
  static std::optional<Content> stored(const Tree& tree, const std::string& store_dir,
                                       const Digest& generation);
  // What the mirror is configured to serve.
  static std::optional<Content> installed(const Tree& tree);

  const Manifest& manifest() const { return manifest_; }  // Without its routes.
  Strings labels_of(const std::set<Blob>& blobs) const;
  const Digest& generation() const { return generation_; }
  const Store& store() const { return store_; }
  Store& store() { return store_; }

  const Cargo& cargo() const { return cargo_; }
  // As of construction. The byte count excludes what an interrupted run already copied.
  const std::vector<std::size_t>& missing_blobs() const { return missing_blobs_; }
  std::uint64_t missing_bytes() const { return missing_bytes_; }
  Offer offer() const;
  // The last step of staging: a manifest in the store has all of its blobs there.
  void store_manifest();

 private:
  std::string store_dir_;
  std::string manifest_text_;  // Kept until store_manifest() writes it.
  Store store_;
  Manifest manifest_;
  Digest generation_;
  bool has_python_index_ = false;
  Cargo cargo_;
  std::vector<std::size_t> missing_blobs_;  // Indexes into the cargo.
  std::uint64_t missing_bytes_ = 0;
};

std::optional<MirrorConfig> installed_mirror_config(const Tree& tree);

std::string installed_agent_path();
// Copies this very program to its place on the machine, unless it is there.
void install_agent(const Tree& tree);

}  // namespace airgap
