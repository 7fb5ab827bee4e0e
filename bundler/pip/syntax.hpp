#pragma once

#include "core/text.hpp"

namespace airgap {

// The syntax of pip's requirement files.

struct PipLine {
  std::string text;        // With its continuations.
  int number = 0;          // Of its first line,
  std::size_t offset = 0;  // and of its first byte.
};
std::vector<PipLine> pip_lines_of(const std::string& file);

std::string without_pip_comment(const std::string& line);

// Cuts a line before each option that does not start it.
Strings pip_line_parts(const std::string& line);

// The name and the value of "-rFILE", "--name VALUE" or "--name=VALUE".
std::pair<std::string, std::string> split_pip_option(const std::string& line);

// The package's name at the start of a requirement. Empty when there is none.
std::string leading_pip_name(const std::string& requirement);

bool is_sdist_name(std::string_view file);

}  // namespace airgap
