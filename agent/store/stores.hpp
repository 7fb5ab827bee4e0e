#pragma once

#include <set>

#include "agent/store/content.hpp"

namespace airgap {

// A node has one store, but store_dir may change, and a rollback may change it back.

// The stores that have content. Listed separately, as the journal forgets a rolled-back setup.
std::set<std::string> listed_stores(const Tree& tree);
void list_store(const Tree& tree, const std::string& store_dir);  // Before its first blob.
void unlist_store(const Tree& tree, const std::string& store_dir);

// Every store that the node has ever used, as far as it can tell.
std::set<std::string> known_stores(const Tree& tree);

// Sees through symlinks and second mounts. `store` must exist.
bool is_same_store(const Store& store, const Store& other);

// What a copy between stores must respect.
struct CopyTerms {
  std::uint64_t keep_free_bytes = 0;
  std::function<void()> on_progress = [] {};
};
// Does nothing when `to` has that bundle, or `from` lacks it. Throws Code::DiskFull.
void copy_bundle(const Tree& tree, const std::string& generation, const std::string& from,
                 const std::string& to, const CopyTerms& terms);

// Removes each blob that is not `needed`, and returns their bytes. `manifests` go first, since a
// stored manifest implies that all of its blobs are there. Other files in the folder stay.
std::uint64_t remove_blobs(const fs::path& store_dir, const std::set<Digest>& manifests,
                           const std::set<Digest>& needed);

}  // namespace airgap
