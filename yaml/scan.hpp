#pragma once

#include <string_view>
#include <vector>

namespace airgap {

// The parser tells only where a value starts; this finds the rest of its layout. Every answer is an
// offset within the text, and may be wrong for odd YAML, so what is built on it must be verified.
class YamlScan {
 public:
  explicit YamlScan(std::string_view text) : text_(text) {}

  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::size_t line_start(std::size_t offset) const;
  std::size_t line_end(std::size_t offset) const;  // At its line feed, or the end of the text.
  std::size_t column(std::size_t offset) const { return offset - line_start(offset); }
  // The white space before `offset` when nothing else is before it on its line; else empty.
  std::string_view margin_before(std::size_t offset) const;

  // Past white space and comments.
  std::size_t next_token(std::size_t offset) const;
  // Past an anchor and a tag.
  std::size_t content_start(std::size_t offset) const;
  // `value` is what the scalar that starts at `start` says.
  std::size_t scalar_end(std::size_t start, std::string_view value) const;
  // Past the word for null that is the next token; `offset` when there is none.
  std::size_t null_end(std::size_t offset) const;

  struct FlowEnd {
    std::size_t last_token_end, bracket;
  };
  FlowEnd flow_end(std::size_t open_bracket) const;

  // The ends of the lines that may be the last of the block collection whose first key or dash is
  // at `start`, likeliest first.
  std::vector<std::size_t> block_ends(std::size_t start) const;

 private:
  bool is_blank(std::size_t offset) const;
  bool is_dash(std::size_t offset) const { return at(offset) == '-' && is_blank(offset + 1); }
  std::size_t quoted_end(std::size_t start) const;

  std::string_view text_;
};

}  // namespace airgap
