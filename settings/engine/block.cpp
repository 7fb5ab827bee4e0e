#include "settings/engine/block.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

constexpr std::string_view kBegin = "# BEGIN sky-airgap";
constexpr std::string_view kEnd = "# END sky-airgap";
constexpr std::string_view kSetAside = "#sky-airgap# ";

struct Span {
  std::size_t begin, body, body_end, end;
};

std::size_t line_starting(std::string_view text, std::string_view marker, std::size_t from) {
  std::size_t at = text.find(marker, from);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n') {
    at = text.find(marker, at + 1);
  }
  return at;
}

std::size_t next_line(std::string_view text, std::size_t from) {
  const std::size_t feed = text.find('\n', from);
  return feed == std::string_view::npos ? text.size() : feed + 1;
}

std::optional<Span> find_block(std::string_view text) {
  const std::size_t begin = line_starting(text, kBegin, 0);
  if (begin == std::string_view::npos) return {};
  const std::size_t end = line_starting(text, kEnd, begin);
  if (end == std::string_view::npos) {
    throw Error{Code::SettingRefused, fmt::format("the file has '{}' but no '{}'", kBegin, kEnd),
                "put the missing line back, or remove the first one and the lines that it opens"};
  }
  return Span{begin, next_line(text, begin), end, next_line(text, end)};
}

}  // namespace

std::optional<std::string> block_in(std::string_view text) {
  const auto span = find_block(text);
  if (!span) return {};
  return std::string{text.substr(span->body, span->body_end - span->body)};
}

std::string with_block(std::string_view text, std::string_view body, std::size_t offset) {
  offset = std::min(offset, text.size());
  const Span span = find_block(text).value_or(Span{.begin = offset, .end = offset});
  const std::string_view above = text.substr(0, span.begin);
  return fmt::format("{}{}{}\n{}{}\n{}", above, above.empty() || above.ends_with('\n') ? "" : "\n",
                     kBegin, body, kEnd, text.substr(span.end));
}

std::string without_block(std::string_view text) {
  std::string rest{text};
  if (const auto span = find_block(text)) rest.erase(span->begin, span->end - span->begin);
  return replace_all(rest, kSetAside, "");
}

std::size_t next_section(std::string_view text, std::size_t from) {
  for (const auto& line : lines_of(text.substr(from))) {
    if (trim(line).starts_with('[')) return from;
    from += line.size() + 1;
  }
  return std::string::npos;
}

std::string set_aside(std::string_view text, const std::function<bool(std::string_view)>& clashes) {
  Strings lines = split(text, '\n');
  for (auto& line : lines) {
    if (clashes(line)) line.insert(0, kSetAside);
  }
  return join(lines, "\n");
}

}  // namespace airgap
