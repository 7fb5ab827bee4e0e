#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace airgap {

// For a program with no drop-in folder, our lines stand between two marker comments in the
// operator's own file.

std::optional<std::string> block_in(std::string_view text);

// Replaces the block where there is one. Otherwise inserts it at `offset`, the start of a line.
std::string with_block(std::string_view text, std::string_view body,
                       std::size_t offset = std::string::npos);

// Also brings back the lines that set_aside commented out.
std::string without_block(std::string_view text);

// The offset of the first line from `from` on that opens an INI section or a TOML table.
std::size_t next_section(std::string_view text, std::size_t from);

// Comments out the operator's lines that would clash with ours. `clashes` sees each line in order.
std::string set_aside(std::string_view text, const std::function<bool(std::string_view)>& clashes);

}  // namespace airgap
