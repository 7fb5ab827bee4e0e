#include "bundler/paths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/access.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

fs::path tidy(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

}  // namespace

bool is_below(const fs::path& path, const fs::path& folder) {
  const fs::path rest = tidy(path).lexically_relative(tidy(folder));
  return !rest.empty() && *rest.begin() != "..";
}

std::optional<fs::path> path_in_url(std::string_view url) {
  if (!url.starts_with("file:")) return {};
  url = url.substr(0, url.find('#')).substr(url.starts_with("file://") ? 7 : 5);
  return percent_decode(url.starts_with("localhost/") ? url.substr(9) : url);
}

std::string url_of_path(const fs::path& path) {
  return "file://" + percent_encode_path(path.native());
}

Paths::Paths(const fs::path& base_dir) : base_dir_(tidy(base_dir)), movable_{base_dir_.native()} {}

fs::path Paths::existing(const Wanted& written, const fs::path& folder) {
  fs::path path = path_in_url(written.text).value_or(expand_home(written.text));
  const bool moves = path.is_relative() && fs::path{portable(folder)}.is_relative();
  path = tidy(folder / path);
  if (!path_in_url(written.text) && contains(written.text, "://") && !fs::exists(path)) {
    throw Error{Code::Config,
                written.origin.says(
                    fmt::format("'{}' is not an http or https URL", without_secrets(written.text))),
                remedy_for_url(written.text, "correct it")};
  }
  if (written.text.empty() || !fs::exists(path)) {
    throw Error{Code::Config,
                written.origin.says(fmt::format("there is no file or folder '{}'", written.text)),
                fmt::format("correct the path; a relative one starts at '{}'", folder.string())};
  }
  const std::scoped_lock lock{mutex_};
  inputs_.insert(path.native());
  if (moves) {
    movable_.insert(path.native());
    // A list's own paths start at its folder.
    if (!fs::is_directory(path)) movable_.insert(path.parent_path().native());
  }
  return path;
}

bool Paths::is_input(const fs::path& path) const {
  const std::scoped_lock lock{mutex_};
  std::error_code absent;
  return fs::exists(path) && std::ranges::any_of(inputs_, [&](const std::string& input) {
           return fs::equivalent(input, path, absent);
         });
}

std::string Paths::portable(const fs::path& path) const {
  const fs::path whole = tidy(path);
  const std::scoped_lock lock{mutex_};
  for (fs::path root = whole;; root = root.parent_path()) {
    if (movable_.contains(root.native())) return whole.lexically_relative(base_dir_);
    if (!root.has_relative_path()) return whole;
  }
}

void Paths::locate(Pin& pin, const std::string& location) const {
  if (location.starts_with('/') || location.starts_with("file:")) {
    pin.path = portable(path_in_url(location).value_or(location));
  } else {
    pin.url = public_url(location.substr(0, location.find('#')));
  }
}

}  // namespace airgap
