#pragma once

#include "settings/facts.hpp"
#include "settings/mirror_service.hpp"
#include "settings/wishes.hpp"
#include "wheelhouse/manifest.hpp"
#include "wheelhouse/store.hpp"

namespace airgap {

// A bundle's manifest, and the store on this machine that holds its blobs or is about to.
class Content {
 public:
  Content(const Tree& tree, const std::string& store_dir, std::string manifest_text);

  // What the mirror is configured to serve.
  static std::optional<Content> installed(const Tree& tree);

  const Manifest& manifest() const { return manifest_; }
  const Digest& generation() const { return generation_; }
  const Store& store() const { return store_; }
  Store& store() { return store_; }

  std::vector<Blob> missing_blobs() const;
  Offer offer() const;
  // The last step of staging: a manifest in the store has all of its blobs there.
  void store_manifest() { store_.add_bytes(manifest_text_); }

 private:
  std::string store_dir_, manifest_text_;
  Store store_;
  Manifest manifest_;
  Digest generation_;
};

std::optional<MirrorConfig> installed_mirror_config(const Tree& tree);

std::string installed_agent_path();
// Copies this very program to its place on the machine, unless it is there.
void install_agent(const Tree& tree);

}  // namespace airgap
