#pragma once

#include <functional>

#include "bundler/paths.hpp"

namespace airgap {

// One suite of one repository, as a sources file gives it.
struct AptEntry {
  std::string uri;  // With any credentials; a local repository is a file: URL. No final slash.
  std::string suite;
  Strings components;     // Empty for a flat repository, whose suite is a path.
  Strings architectures;  // Empty for all.
  std::string signed_by;  // Paths, fingerprints or an armored key.
  bool trusted = false;
  bool check_valid_until = true;
  bool with_translations = false;  // The English descriptions, which apt asks for by default.
  fs::path folder;                 // Where a relative keyring lies.
  Origin origin;
};

// Both pass over deb-src entries, and add to an earlier entry for the same suite.
void read_sources_file(const fs::path& path, const std::string& shown,
                       std::vector<AptEntry>& entries);
void read_sources_line(const Wanted& line, const fs::path& folder, std::vector<AptEntry>& entries);

// Also fills in $(ARCH), as apt does.
void keep_entries_for(const std::string& architecture, std::vector<AptEntry>& entries);

// The binary keys that verify the entry; none when it is trusted. `read` gives a keyring file's
// content, and `trusted_keys` those for an entry that names none. Throws Code::Config.
std::string keys_for(const AptEntry& entry,
                     const std::function<std::string(const std::string& path)>& read,
                     const std::function<std::string()>& trusted_keys);

}  // namespace airgap
