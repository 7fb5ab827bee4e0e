#include "yaml/scan.hpp"

#include <algorithm>

namespace airgap {
namespace {

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

}  // namespace

bool YamlScan::is_blank(std::size_t offset) const {
  return offset >= text_.size() || is_one_of(text_[offset], " \t\n");
}

std::size_t YamlScan::line_start(std::size_t offset) const {
  return offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
}

std::size_t YamlScan::line_end(std::size_t offset) const {
  return std::min(text_.find('\n', offset), text_.size());
}

std::string_view YamlScan::margin_before(std::size_t offset) const {
  const std::string_view before = text_.substr(line_start(offset), column(offset));
  return before.find_first_not_of(" \t") == std::string_view::npos ? before : "";
}

std::size_t YamlScan::next_token(std::size_t offset) const {
  while (offset < text_.size() && (is_blank(offset) || at(offset) == '#'))
    offset = at(offset) == '#' ? line_end(offset) : offset + 1;
  return std::min(offset, text_.size());
}

std::size_t YamlScan::content_start(std::size_t offset) const {
  while (is_one_of(at(offset), "&!")) {
    while (!is_blank(offset)) ++offset;
    offset = next_token(offset);
  }
  return offset;
}

std::size_t YamlScan::quoted_end(std::size_t start) const {
  const char quote = at(start);
  for (std::size_t i = start + 1; i < text_.size(); ++i) {
    if (quote == '"' ? at(i) == '\\' : at(i) == quote && at(i + 1) == quote) {
      ++i;
    } else if (at(i) == quote) {
      return i + 1;
    }
  }
  return text_.size();
}

std::size_t YamlScan::scalar_end(std::size_t start, std::string_view value) const {
  if (is_one_of(at(start), "\"'")) return quoted_end(start);
  // Folding changes only white space, so find the end by matching the other characters in order.
  std::size_t end = is_one_of(at(start), "|>") ? line_end(start) : start;
  for (const char c : value) {
    if (!is_one_of(c, " \t\n")) end = std::min(text_.find(c, end), text_.size() - 1) + 1;
  }
  return end;
}

std::size_t YamlScan::null_end(std::size_t offset) const {
  const std::size_t start = next_token(offset);
  for (const std::string_view word : {"null", "Null", "NULL", "~"}) {
    const std::size_t end = start + word.size();
    if (text_.substr(start).starts_with(word) && (is_blank(end) || is_one_of(at(end), ",]}")))
      return end;
  }
  return offset;
}

YamlScan::FlowEnd YamlScan::flow_end(std::size_t open_bracket) const {
  std::size_t end = std::min(open_bracket + 1, text_.size());
  for (int depth = 1; end < text_.size();) {
    const std::size_t next = is_blank(end) ? next_token(end) : end;
    if (is_one_of(at(next), "[{")) ++depth;
    if (next == text_.size() || (is_one_of(at(next), "]}") && --depth == 0)) return {end, next};
    // A quote opens a string only after one of [{,:? and is otherwise plain text, as in "it's".
    const std::size_t content = is_one_of(at(end - 1), "[{,:?") ? content_start(next) : next;
    const bool opens_quote = is_one_of(at(end - 1), "[{,:?") && is_one_of(at(content), "\"'");
    end = opens_quote ? quoted_end(content) : next + 1;
  }
  return {end, end};
}

std::vector<std::size_t> YamlScan::block_ends(std::size_t start) const {
  constexpr std::size_t kMostGuesses = 64;
  const std::size_t own_column = column(start);
  std::vector<std::size_t> ends;
  for (std::size_t end = line_end(start); ends.size() < kMostGuesses; end = line_end(end + 1)) {
    const std::size_t next = next_token(end);
    const std::string_view marker = text_.substr(next, 3);
    const bool leaves = next == text_.size() || column(next) < own_column ||
                        (column(next) == own_column && is_dash(start) && !is_dash(next)) ||
                        (column(next) == 0 && (marker == "..." || marker == "---"));
    // A comment that is indented further belongs to the entry above it.
    const std::size_t below = text_.find_first_not_of(' ', end + 1);
    const bool comment_follows = at(below) == '#' && column(below) > own_column;
    if (leaves && !comment_follows) ends.push_back(end);
    if (end + 1 >= text_.size()) break;
  }
  return ends;
}

}  // namespace airgap
