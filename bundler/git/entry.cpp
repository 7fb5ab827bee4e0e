#include "bundler/git/entry.hpp"

#include <fmt/format.h>

#include "bundler/access.hpp"
#include "wheelhouse/mirror/git_path.hpp"

namespace airgap {

bool is_git_revision(std::string_view text) {
  return is_word(text, "-_./+") && !text.starts_with('-') && !contains(text, "..");
}

GitEntry GitEntry::parse(const Wanted& wanted) {
  const auto refuse = [&](std::string_view why, std::string remedy) {
    return Error{Code::Config,
                 wanted.origin.says(fmt::format("'{}' {}", without_secrets(wanted.text), why)),
                 std::move(remedy)};
  };
  Strings words = words_of(with_variables(wanted.text));
  GitEntry entry{.with_submodules = std::erase(words, "submodules=no") == 0,
                 .with_large_files = std::erase(words, "lfs=no") == 0,
                 .origin = wanted.origin};
  if (words.size() != 1)
    throw refuse("is not one repository",
                 "write URL or URL@REVISION, and after it only submodules=no or lfs=no");
  entry.url = words[0].substr(words[0].starts_with("git+") ? 4 : 0);
  const auto url = Url::parse(entry.url);
  if (!url || !is_web_url(entry.url) || entry.url.find_first_of("?#") != std::string::npos)
    throw refuse(
        "is not a repository's http or https URL",
        remedy_for_url(entry.url, "write it as https://HOST/PATH, as pods have no SSH key for it"));
  if (const std::size_t mark = url->path.find('@'); mark != std::string::npos) {
    entry.revision = url->path.substr(mark + 1);
    entry.url.resize(entry.url.size() - entry.revision.size() - 1);
    if (!is_git_revision(entry.revision))
      throw refuse("has no valid revision", "write a branch, a tag or a commit after the @");
  }
  return entry;
}

std::string GitEntry::name() const { return git_repository_name(Url::parse(url).value_or(Url{})); }

std::string GitEntry::text() const {
  return url + (revision.empty() ? "" : "@" + revision) +
         (with_submodules ? "" : " submodules=no") + (with_large_files ? "" : " lfs=no");
}

}  // namespace airgap
