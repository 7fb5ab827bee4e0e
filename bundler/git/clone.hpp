#pragma once

#include "bundler/source.hpp"
#include "core/process.hpp"

namespace airgap {

using GitRefs =
    std::map<std::string, std::string>;  // Object ids by name, as `git ls-remote` has them.

struct Submodule {
  std::string path, url, commit;  // The URL is absolute.
};

// A bare clone in the cache, worked on by the real git. No object is ever pruned from it.
class GitClone {
 public:
  // `url` is public. The login comes from `access`, or from git's own configuration.
  GitClone(const Job& job, const Access& access, std::string url);

  struct Upstream {
    GitRefs refs;        // HEAD, branches and tags.
    std::string branch;  // That HEAD names.
  };
  // Fetches every branch and tag, once.
  const Upstream& fetch();
  // For what no branch or tag leads to. Returns the commit, or nothing if the upstream has none.
  std::string fetch_revision(const std::string& revision);
  void add_pack(const OpenBlob& pack);

  bool has(const Strings& objects) const;
  std::string commit_of(
      const std::string& id) const;  // It may be abbreviated. Empty if there is none.
  bool are_reachable(const Strings& objects, const Strings& from) const;
  std::vector<Submodule> submodules_of(const std::string& commit) const;

  struct Pack {
    Blob blob;
    std::size_t objects = 0;
  };
  // Of exactly what `tips` lead to and `base` does not. One release of git always gives the same
  // bytes.
  Pack pack(const Strings& tips, const Strings& base) const;
  // Downloads the commit's LFS files into the depot. By path.
  std::map<std::string, Blob> fetch_large_files(const std::string& commit);
  // Makes `folder` a work tree of the commit, without LFS files.
  void check_out(const std::string& commit, const fs::path& folder) const;

 private:
  Command command(const Strings& arguments, std::string input = {}) const;
  std::string output_of(const Command& git) const;
  Outcome run_online(const Strings& arguments) const;
  std::string online_output_of(const Strings& arguments) const;

  const Job& job_;
  const Access& access_;
  std::string url_;
  fs::path folder_;
  std::optional<Upstream> upstream_;
};

}  // namespace airgap
