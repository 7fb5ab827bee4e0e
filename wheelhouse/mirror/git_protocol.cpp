#include "wheelhouse/mirror/git_protocol.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/text.hpp"

namespace airgap {
namespace {

constexpr const char* kGitFlush = "0000";
// With no side band, the pack follows the last line as it is, and can go out through sendfile.
constexpr const char* kGitCapabilities =
    "multi_ack_detailed ofs-delta shallow deepen-since deepen-not deepen-relative "
    "allow-tip-sha1-in-want allow-reachable-sha1-in-want";

std::string packet_line(const std::string& text) {
  return fmt::format("{:04x}{}\n", text.size() + 5, text);
}

struct GitFetch {
  // False when the bytes are no packets.
  bool read(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto prefix = from_hex(bytes.substr(0, 4));
      if (!prefix || prefix->size() != 2) return false;
      const std::size_t size = static_cast<unsigned char>((*prefix)[0]) * 256UL +
                               static_cast<unsigned char>((*prefix)[1]);
      if (size > bytes.size() || (size > 0 && size < 4)) return false;
      if (size > 0) take(words_of(bytes.substr(4, size - 4)));
      bytes.remove_prefix(size == 0 ? 4 : size);
    }
    return true;
  }

  void take(Strings words) {
    words.resize(2);
    if (words[0] == "want") wants.insert(words[1]);
    if (words[0] == "shallow") shallows.insert(words[1]);
    has_haves = has_haves || words[0] == "have";
    is_done = is_done || words[0] == "done";
    deepens = deepens || words[0].starts_with("deepen");
    wants_tips_only = wants_tips_only || words == Strings{"deepen", "1"};
  }

  std::set<std::string> wants, shallows;
  bool has_haves = false, is_done = false, deepens = false, wants_tips_only = false;
};

// We do not know any commit's parents, so a depth other than 1 gets the whole history.
std::string shallow_lines(const GitFetch& fetch, const std::string& refs) {
  std::string text;
  if (!fetch.wants_tips_only) {
    for (const auto& commit : fetch.shallows) text += packet_line("unshallow " + commit);
    return text;
  }
  std::set<std::string> tips = fetch.wants;
  std::string previous;
  for (const auto& line : lines_of(refs)) {
    // An annotated tag's line is followed by that of its commit.
    const std::string id = line.substr(0, line.find(' '));
    if (line.ends_with("^{}") && tips.erase(previous) > 0) tips.insert(id);
    previous = id;
  }
  for (const auto& commit : tips) {
    if (!fetch.shallows.contains(commit)) text += packet_line("shallow " + commit);
  }
  return text;
}

}  // namespace

std::string git_advertisement(const std::string& refs) {
  std::string text = packet_line("# service=git-upload-pack") + kGitFlush;
  std::string capabilities = std::string(1, '\0') + kGitCapabilities;
  for (const auto& line : lines_of(refs)) {
    if (line.starts_with("ref: ")) {
      capabilities += " symref=HEAD:" + line.substr(5);
    } else {
      text += packet_line(line + std::exchange(capabilities, {}));
    }
  }
  return text + kGitFlush;
}

std::optional<GitAnswer> answer_git_fetch(std::string_view request, const std::string& refs) {
  GitFetch fetch;
  if (!fetch.read(request)) return {};
  GitAnswer answer{.pack_follows = fetch.is_done};
  if (fetch.deepens) answer.text = shallow_lines(fetch, refs) + kGitFlush;
  // We admit no commit in common, as the pack is the same either way.
  if (fetch.has_haves || fetch.is_done) answer.text += packet_line("NAK");
  return answer;
}

}  // namespace airgap
