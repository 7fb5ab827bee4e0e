#include "core/deb822.hpp"

#include <strings.h>

namespace airgap {

std::string control_field(std::string_view paragraph, std::string_view name) {
  const auto next_line = [&](std::size_t at) {
    return std::min(paragraph.find('\n', at), paragraph.size() - 1) + 1;
  };
  for (std::size_t at = 0; at + name.size() < paragraph.size(); at = next_line(at)) {
    if (paragraph[at + name.size()] != ':' ||
        ::strncasecmp(&paragraph[at], std::string{name}.c_str(), name.size()) != 0) {
      continue;
    }
    std::size_t end = next_line(at);
    while (end < paragraph.size() && (paragraph[end] == ' ' || paragraph[end] == '\t')) {
      end = next_line(end);
    }
    at += name.size() + 1;
    return std::string{trim(paragraph.substr(at, end - at))};
  }
  return {};
}

void ParagraphSplitter::add(std::string_view bytes) {
  pending_ += bytes;
  std::string_view rest = pending_;
  for (std::size_t end = rest.find("\n\n"); end != std::string_view::npos;
       end = rest.find("\n\n")) {
    const std::size_t first = rest.find_first_not_of('\n');
    if (first < end) take_(rest.substr(first, end + 1 - first));
    rest.remove_prefix(end + 2);
  }
  pending_.erase(0, pending_.size() - rest.size());
}

void for_each_paragraph(std::string_view text, std::function<void(std::string_view)> take) {
  ParagraphSplitter splitter{std::move(take)};
  splitter.add(text);
  splitter.finish();
}

}  // namespace airgap
