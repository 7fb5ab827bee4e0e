#pragma once

#include <mutex>
#include <set>

#include "bundler/lock.hpp"
#include "bundler/request.hpp"
#include "bundler/url_secrets.hpp"
#include "core/fd.hpp"

namespace airgap {

bool is_below(const fs::path& path, const fs::path& folder);

// The path in a file: URL, if it is one.
std::optional<fs::path> path_in_url(std::string_view url);
std::string url_of_path(const fs::path& path);

// Turns the paths that users write into real ones, and real ones into those that a lock holds.
// Any thread may call.
class Paths {
 public:
  explicit Paths(const fs::path& base_dir);

  const fs::path& base_dir() const { return base_dir_; }

  // `written` may be relative to `folder`, start with ~/ or be a file: URL. Throws Code::Config
  // when nothing is there.
  fs::path existing(const Wanted& written, const fs::path& folder);

  // Relative to the base folder when it lies there or the user wrote it so, which lets a project
  // move. Anything else is a fixed place on this machine, and stays absolute.
  std::string portable(const fs::path& path) const;

  // Sets the pin's URL or its path, from a URL of any kind or an absolute path.
  void locate(Pin& pin, const std::string& location) const;

  // Whether a list has named this very file.
  bool is_input(const fs::path& path) const;

  UrlSecrets secrets;

 private:
  fs::path base_dir_;
  mutable std::mutex mutex_;
  std::set<std::string> movable_, inputs_;
};

}  // namespace airgap
