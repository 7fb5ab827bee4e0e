#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/platform.hpp"
#include "core/text.hpp"

namespace airgap {

// Results, on standard output.
void print_line(std::string_view line);
void print_wrapped(std::string_view paragraph);  // Indented, within 80 columns.
void print_json(const nlohmann::json& json);
void print_table(const std::vector<Strings>& rows);  // The first row is the heading.

// "Next: sky-airgap COMMAND", with the user's -f.
struct CommonOptions;
void print_next(const CommonOptions& common, const std::string& command,
                const std::string& rest = "");

// "debian-12, x86_64, Python 3.10"
std::string summary_of(const Target& target);

}  // namespace airgap
