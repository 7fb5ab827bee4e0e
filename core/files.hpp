#pragma once

#include <optional>
#include <string>

#include "core/fd.hpp"

namespace airgap {

std::string read_file(const fs::path& path);
std::optional<std::string> read_file_if_present(const fs::path& path);
// For a file that a user names, who may name the wrong one. `what` is such as "a task".
std::string read_file_up_to(std::size_t most_mib, std::string_view what, const fs::path& path);

// A file that becomes visible whole or not at all. Removed unless it is published.
class TempFile {
 public:
  // Rename cannot cross file systems, so `directory` is where the file will end up.
  explicit TempFile(const fs::path& directory, mode_t mode = 0644);
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  ~TempFile();

  int fd() const { return fd_.get(); }
  const fs::path& path() const { return path_; }
  // Flushes the file, renames it and flushes its folder.
  void publish(const fs::path& target);

 private:
  fs::path path_;
  Fd fd_;
};

// Removes the TempFiles that killed programs have left in the folder.
void remove_abandoned_temp_files(const fs::path& directory);

// A private folder, removed with all that it holds.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

void write_atomically(const fs::path& target, std::string_view bytes, mode_t mode = 0644);

// Gives a file that is to replace `original` its ACL and other extended attributes, and no others.
void copy_attributes(const fs::path& original, int replacement);

// Atomically replaces the content of a user's file. Its mode, owner and extended attributes stay,
// and so does a symlink to it.
void rewrite_file(const fs::path& path, std::string_view bytes);

// For scratch files: makes the folders above it, and does not flush.
void write_file(const fs::path& path, std::string_view bytes);

// Without this, a power cut can undo a rename or a removal.
void sync_directory(const fs::path& directory);

// An exclusive lock on an existing file or folder, held while the descriptor lives.
std::optional<Fd> try_lock(const fs::path& path);

// The path itself or, when it does not exist yet, the nearest folder above it that does.
fs::path nearest_existing(fs::path path);

// The absolute path of the file itself, which need not exist, if `path` is a symlink.
fs::path behind_links(const fs::path& path);

fs::path own_executable();
fs::path home_directory();
// "~/" is the home folder; any other path stays as it is.
fs::path expand_home(const std::string& written);

}  // namespace airgap
