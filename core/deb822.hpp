#pragma once

#include <functional>

#include "core/text.hpp"

namespace airgap {

// The value of a field in a paragraph of a Debian control file, with any further lines of it.
// Empty when it is absent.
std::string control_field(std::string_view paragraph, std::string_view name);

// Cuts a stream into paragraphs. Each ends in one line feed.
class ParagraphSplitter {
 public:
  explicit ParagraphSplitter(std::function<void(std::string_view)> take) : take_(std::move(take)) {}
  void add(std::string_view bytes);
  void finish() { add("\n\n"); }

 private:
  std::function<void(std::string_view)> take_;
  std::string pending_;
};

void for_each_paragraph(std::string_view text, std::function<void(std::string_view)> take);

}  // namespace airgap
