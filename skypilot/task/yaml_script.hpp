#pragma once

#include "skypilot/task/shell_text.hpp"
#include "yaml/value.hpp"

namespace airgap {

// The documents of a YAML stream. Blank lines stand in for those before each, so lines stay true.
Strings task_documents_of(const std::string& text, const std::string& file);

// A scalar of `document`, in any of YAML's styles, with the line that each byte stands on.
ShellSource task_script_of(const YamlValue& scalar, const std::string& document);

}  // namespace airgap
