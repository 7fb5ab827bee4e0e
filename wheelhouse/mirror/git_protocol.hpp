#pragma once

// The fetching half of git's smart HTTP protocol, version 0, for a server that knows only a
// repository's refs and has one pack of all its objects. See gitprotocol-pack(5).
#include <optional>
#include <string>

namespace airgap {

// `refs` is the text of GitRoutes::refs.
std::string git_advertisement(const std::string& refs);

struct GitAnswer {
  std::string text;
  bool pack_follows = false;
};
// Absent when the request is malformed.
std::optional<GitAnswer> answer_git_fetch(std::string_view request, const std::string& refs);

}  // namespace airgap
