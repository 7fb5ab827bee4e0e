#pragma once

#include <optional>

#include "core/text.hpp"

namespace airgap {

// The string literals of the first assignment to `name` in Python source, joined. An f-string's
// fields stay as they are written. Nothing is run.
std::optional<std::string> assigned_string(std::string_view source, std::string_view name);

// What follows each `opening` in the text, up to the first of the characters in `closing`.
Strings texts_after(std::string_view text, std::string_view opening, std::string_view closing);

}  // namespace airgap
