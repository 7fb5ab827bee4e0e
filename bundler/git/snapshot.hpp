#pragma once

#include "bundler/git/clone.hpp"

namespace airgap {

// Notes of a repository's other pins, which are of kind Layer.
inline constexpr const char* kPackObjectsNote = "objects";  // A pack has it.
inline constexpr const char* kPackTipsNote = "tips";  // The pack of the other branches has none.
inline constexpr const char* kLargeFileCommitNote = "commit";
// Of the Git pin: the SHA-1 that ends all of its packs when they are sent as one.
inline constexpr const char* kPackChecksumNote = "packs_sha1";

// What a lock pins of one repository. It is the notes of a pin of kind Git.
struct GitSnapshot {
  std::string url;     // Public.
  GitRefs refs;        // With HEAD only if the default branch was asked for.
  std::string branch;  // That HEAD names.
  std::map<std::string, std::string> commits;  // By the revision as it was written; "*" for all.
  std::multimap<std::string, Submodule> submodules;  // By their parent's commit.
  Strings with_large_files;                          // Commits.

  static GitSnapshot from(const Pin& pin);
  Notes notes() const;
  std::string refs_text() const;  // As the mirror reads them.
  std::string head() const;       // The commit that a plain clone checks out.
  // What an update builds on: the default branch, the tags, and each revision that was named.
  Strings lasting_tips() const;
  Strings all_tips() const;
};

std::string header_of_packs(const std::vector<Pin>& packs);
std::vector<Pin> packs_among(const std::vector<Pin>& pins, const std::string& repository);

// The routes for a section of such pins.
void publish_git_repositories(const Section& section, Depot& depot, Manifest& manifest);

}  // namespace airgap
