#include "wheelhouse/mirror/git_path.hpp"

#include "core/text.hpp"

namespace airgap {

std::string git_repository_name(const Url& url) {
  std::string path{trim(url.path, "/")};
  if (path.ends_with(".git")) path.resize(path.size() - 4);
  return std::string{trim(url.origin().substr(url.scheme.size() + 3) + "/" + path, "/")};
}

std::string GitRoutes::at(const std::string& part) const {
  return std::string{kGitPath} + percent_decode(repository) + ".git/" + part;
}

std::optional<GitRequest> GitRequest::parse(const std::string& url) {
  const std::string bare = url.substr(0, url.find('?'));
  std::size_t at = bare.rfind("/info/lfs/objects/");
  for (const std::string_view ending : {"/info/refs", "/git-upload-pack"}) {
    if (bare.ends_with(ending)) at = bare.size() - ending.size();
  }
  if (at == std::string::npos || !is_web_url(bare.substr(0, at))) return {};
  return GitRequest{bare.substr(0, at), bare.substr(at + 1)};
}

}  // namespace airgap
