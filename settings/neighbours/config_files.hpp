#pragma once

#include <map>

#include "core/text.hpp"
#include "settings/engine/tree.hpp"

namespace airgap {

// Other programs' configuration, read in the order in which they read it.

struct ConfigLine {
  fs::path file;
  int number = 0;
  std::string text;

  std::string place() const;  // FILE:LINE
  bool is_ours() const;       // It stands in a file that we wrote.
};
using ConfigLines = std::vector<ConfigLine>;

// Trimmed, and less comments and empty lines. A final backslash joins a line with the next.
ConfigLines config_lines(const Tree& tree, const std::vector<fs::path>& files);

// What matches a shell pattern, sorted.
std::vector<fs::path> paths_matching(const Tree& tree, const fs::path& pattern);

// The *.conf files of a folder such as "sysctl.d", from /etc, /run and /usr, sorted by name. One in
// /etc hides the others of its name.
std::vector<fs::path> drop_ins_of(const Tree& tree, const fs::path& folder);

// Empty when the unit is not installed.
fs::path unit_file_of(const Tree& tree, const std::string& unit);

// The value of `flag` on the command line that starts the unit; "true" for a flag with none.
std::optional<ConfigLine> unit_flag(const Tree& tree, const std::string& unit,
                                    const std::string& flag);

struct UnitVariable {
  std::string name, value;
  ConfigLine line;
  bool from_environment_file = false;  // These win over every Environment= line.
};
// Each assignment, from the weakest to the strongest.
std::vector<UnitVariable> unit_variables(const Tree& tree, const std::string& unit);
std::map<std::string, std::string> unit_environment(const Tree& tree, const std::string& unit);

}  // namespace airgap
