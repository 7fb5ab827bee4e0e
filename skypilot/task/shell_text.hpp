#pragma once

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {

// A script, or a file that a script reads, which knows the line that each of its bytes came from.
struct ShellSource {
  std::string file, text;
  std::vector<int> lines;  // One for each byte.

  static ShellSource of_file(std::string file, std::string_view text);
  // For text that was made from the bytes [begin, end) of this one, such as that of `bash -c`.
  ShellSource derived(std::string made, std::size_t begin, std::size_t end) const;
  Origin origin_at(std::size_t offset) const;
};

// A gap is a value that is known only at run time. It is stored inside a string, as its source text
// between two control characters, so it survives assignments and parsing by `bash -c`.
constexpr char kShellGapOpen = '\x01';
constexpr char kShellGapClose = '\x02';

std::string shell_gap(std::string_view spelling);
bool has_shell_gap(std::string_view text);
std::string first_shell_gap(std::string_view text);  // Its spelling, as in "$NAME".
std::string shell_shown(std::string_view text);      // With each gap as it is spelled.

// Blanks control characters, so that no file can spell a gap or write to the terminal.
std::string shell_cleaned(std::string_view text);
// As one word of a command. A gap stays open to expansion.
std::string shell_quoted(std::string_view text);
std::string shell_base_name(std::string_view path);

}  // namespace airgap
