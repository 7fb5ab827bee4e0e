#pragma once

#include "core/url.hpp"

namespace airgap {

inline constexpr std::string_view kGitPath = "/git/";

// "HOST[:PORT]/PATH", without the ".git" that a URL may or may not have.
std::string git_repository_name(const Url& url);

// The routes of a repository. Its objects are in several packs, so that an update adds only one.
// The mirror sends them as a single pack, between a header and a checksum that were made for that.
struct GitRoutes {
  std::string repository;

  // One "OID NAME" a line, with HEAD first. Before them may stand "ref: NAME", HEAD's branch.
  std::string refs() const { return at("refs"); }
  std::string header() const { return at("pack/header"); }
  std::string pack(std::size_t number) const { return at("pack/" + std::to_string(number)); }
  std::string checksum() const { return at("pack/checksum"); }
  std::string large_file(const std::string& sha256) const { return at("lfs/" + sha256); }

 private:
  std::string at(const std::string& part) const;
};
inline constexpr std::uint64_t kPackHeaderBytes = 12, kPackChecksumBytes = 20;

// A request of git's or git-lfs's.
struct GitRequest {
  std::string repository_url;  // As the client names it, but for the mirror's own host and path.
  std::string action;          // "info/refs", "git-upload-pack" or "info/lfs/objects/..."

  static std::optional<GitRequest> parse(const std::string& url);
};

}  // namespace airgap
