#pragma once

#include <optional>
#include <string>

#include "core/fd.hpp"

namespace airgap {

// What stands at a path.
struct Entry {
  enum class Kind : std::uint8_t { File, Symlink, Folder };

  Kind kind = Kind::File;
  std::string bytes;  // A file's content or a symlink's target.
  mode_t mode = 0644;
  uid_t uid = 0;
  gid_t gid = 0;
  bool operator==(const Entry&) const = default;
};

// A system's files, mounted at `root`. Paths are absolute as that system sees them, and no symlink
// or ".." leads out of the root.
class Tree {
 public:
  explicit Tree(const fs::path& root = "/") : root_(fs::absolute(root)) {}

  const fs::path& root() const { return root_; }

  // The path with every symlink followed. It need not exist.
  fs::path resolve(const fs::path& path) const;
  // Likewise, but does not follow a symlink in the last component.
  fs::path resolve_parent(const fs::path& path) const;
  // Where this process finds the path.
  fs::path locate(const fs::path& path) const { return root_ / resolve(path).relative_path(); }

  bool exists(const fs::path& path) const;
  std::string text(const fs::path& path) const;  // Empty when absent.

  // Neither follows a symlink at the very end. `put` is atomic; it leaves a folder that has
  // content, and a file keeps its extended attributes.
  std::optional<Entry> read(const fs::path& path) const;
  void put(const fs::path& path, const std::optional<Entry>& entry) const;
  // Removes what a `put` that was killed left in that folder.
  void remove_staged_in(const fs::path& folder) const;

 private:
  // On the running system the kernel resolves symlinks correctly, and much faster than we do.
  bool is_running_system() const { return root_.native() == "/"; }

  fs::path root_;
};

}  // namespace airgap
