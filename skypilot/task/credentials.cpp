#include <algorithm>

#include "bundler/access.hpp"
#include "skypilot/task/report.hpp"

namespace airgap {
namespace {

bool is_hub_token(std::string_view word) {
  constexpr std::size_t kShortestToken = 24;
  return word.size() >= kShortestToken && word.starts_with("hf_") && is_word(word.substr(3), "");
}

}  // namespace

std::string without_task_credentials(std::string_view text) {
  constexpr std::string_view kBreaks = " \t\n\"'`&?=,;()";
  const std::string plain = without_secrets(text);
  std::string clean, before;
  bool assigned = false;
  for (std::size_t at = 0; at < plain.size();) {
    const std::size_t end = std::min(plain.find_first_of(kBreaks, at), plain.size());
    if (end == at) {
      assigned = assigned || plain[at] == '=';
      if (!contains(" \"'=", plain.substr(at, 1))) before.clear();
      clean += plain[at++];
      continue;
    }
    const std::string word = plain.substr(at, end - at);
    const bool named = assigned || before.starts_with("--") || before.ends_with(':');
    const bool hidden = (named && looks_like_credential(trim(before, ":"))) ||
                        is_listed(before, "Bearer Basic") || is_hub_token(word) ||
                        (is_listed(before, "-u --user") && contains(word, ":"));
    clean += hidden && !word.starts_with('$') ? "***" : word;
    // "Authorization: token VALUE" names the value with two words.
    before = lower(before) == "authorization:" ? "Bearer" : word;
    assigned = false;
    at = end;
  }
  return clean;
}

}  // namespace airgap
