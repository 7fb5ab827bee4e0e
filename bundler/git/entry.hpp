#pragma once

#include "bundler/request.hpp"

namespace airgap {

// URL[@REVISION] [submodules=no] [lfs=no]
struct GitEntry {
  std::string url;       // With any login.
  std::string revision;  // Empty for all branches and tags, as a clone has them.
  bool with_submodules = true, with_large_files = true;
  Origin origin;

  // Throws Code::Config.
  static GitEntry parse(const Wanted& wanted);

  std::string name() const;  // HOST/PATH
  std::string text() const;  // With any login. `parse` reads it back.
};

bool is_git_revision(std::string_view text);

}  // namespace airgap
