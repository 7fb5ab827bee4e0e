#pragma once

#include <map>
#include <string>

#include "core/text.hpp"

namespace airgap {

// Names to add, by the list under `bundle:` that they belong in.
using Additions = std::map<std::string, Strings>;

// Edits the text, so that comments, order, quoting and line ends stay. Throws Code::Config, with
// the lines to paste, for a layout that it cannot edit safely.
std::string with_bundle_entries(const std::string& bytes, const std::string& file,
                                const Additions& additions);

}  // namespace airgap
