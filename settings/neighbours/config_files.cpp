#include "settings/neighbours/config_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/proxy_settings.hpp"

namespace airgap {
namespace {

constexpr auto kSystemdRoots = {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"};

// Words as systemd splits them: quotes keep spaces, and are dropped.
Strings unit_words(std::string_view text) {
  Strings words{""};
  char quote = 0;
  for (const char c : text) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

// The lines that set `key`, cut to their values. One with no value cancels those before it.
ConfigLines unit_values(const Tree& tree, const std::string& unit, std::string_view key) {
  std::vector<fs::path> files = drop_ins_of(tree, "systemd/system/" + unit + ".d");
  files.insert(files.begin(), unit_file_of(tree, unit));
  ConfigLines values;
  for (ConfigLine line : config_lines(tree, files)) {
    const std::size_t equals = line.text.find('=');
    if (equals == std::string::npos || trim(line.text.substr(0, equals)) != key) continue;
    line.text = std::string{trim(line.text.substr(equals + 1))};
    values.push_back(line);
    if (line.text.empty()) values.clear();
  }
  return values;
}

}  // namespace

std::string ConfigLine::place() const { return fmt::format("{}:{}", file.string(), number); }

bool ConfigLine::is_ours() const { return contains(file.filename().native(), "sky-airgap"); }

ConfigLines config_lines(const Tree& tree, const std::vector<fs::path>& files) {
  ConfigLines lines;
  for (const fs::path& file : files) {
    if (!tree.exists(file)) continue;
    std::error_code absent;
    if (!fs::is_regular_file(tree.locate(file), absent)) continue;  // Masked with /dev/null.
    int number = 0;
    bool continues = false;
    for (const auto& line : lines_of(tree.text(file))) {
      const std::string text{trim(line)};
      ++number;
      if (text.starts_with('#') || text.starts_with(';') || text.starts_with("//")) continue;
      if (continues) {
        lines.back().text.back() = ' ';
        lines.back().text += text;
      } else if (!text.empty()) {
        lines.push_back({file, number, text});
      }
      continues = text.ends_with('\\');
    }
  }
  return lines;
}

std::vector<fs::path> paths_matching(const Tree& tree, const fs::path& pattern) {
  std::vector<fs::path> paths{"/"};
  for (const fs::path& part : pattern.relative_path()) {
    std::vector<fs::path> deeper;
    for (const fs::path& folder : paths) {
      if (part.native().find_first_of("*?[") == std::string::npos) {
        if (tree.exists(folder / part)) deeper.push_back(folder / part);
        continue;
      }
      std::error_code absent;
      for (const auto& entry : fs::directory_iterator{tree.locate(folder), absent}) {
        const fs::path name = entry.path().filename();
        if (::fnmatch(part.c_str(), name.c_str(), 0) == 0) deeper.push_back(folder / name);
      }
    }
    paths = std::move(deeper);
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<fs::path> drop_ins_of(const Tree& tree, const fs::path& folder) {
  std::map<fs::path, fs::path> by_name;
  for (const fs::path root : kSystemdRoots) {
    if (!tree.exists(root / folder)) continue;
    for (const fs::path& file : paths_matching(tree, root / folder / "*.conf"))
      by_name.emplace(file.filename(), file);
  }
  std::vector<fs::path> files;
  files.reserve(by_name.size());
  for (const auto& [name, file] : by_name) files.push_back(file);
  return files;
}

fs::path unit_file_of(const Tree& tree, const std::string& unit) {
  for (const fs::path root : kSystemdRoots) {
    if (tree.exists(root / "systemd/system" / unit)) return root / "systemd/system" / unit;
  }
  return {};
}

std::optional<ConfigLine> unit_flag(const Tree& tree, const std::string& unit,
                                    const std::string& flag) {
  std::optional<ConfigLine> found;
  for (const ConfigLine& line : unit_values(tree, unit, "ExecStart")) {
    const Strings words = unit_words(line.text);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] != flag && !words[i].starts_with(flag + "=")) continue;
      found = line;
      if (words[i] != flag) {
        found->text = words[i].substr(flag.size() + 1);
      } else {
        found->text = i + 1 < words.size() && words[i + 1][0] != '-' ? words[i + 1] : "true";
      }
    }
  }
  return found;
}

std::vector<UnitVariable> unit_variables(const Tree& tree, const std::string& unit) {
  std::vector<UnitVariable> variables;
  for (const ConfigLine& line : unit_values(tree, unit, "Environment")) {
    for (const auto& [name, value] : variables_in(unit_words(line.text)))
      variables.push_back({name, replace_all(value, "%%", "%"), line});
  }
  for (const ConfigLine& named : unit_values(tree, unit, "EnvironmentFile")) {
    const std::string pattern =
        replace_all(replace_all(named.text.substr(named.text.starts_with('-') ? 1 : 0), "%n", unit),
                    "%N", fs::path{unit}.stem().native());
    for (const ConfigLine& line : config_lines(tree, paths_matching(tree, pattern))) {
      for (const auto& [name, value] : variables_in({line.text}))
        variables.push_back({name, value, line, true});
    }
  }
  return variables;
}

std::map<std::string, std::string> unit_environment(const Tree& tree, const std::string& unit) {
  std::map<std::string, std::string> environment;
  for (const auto& variable : unit_variables(tree, unit))
    environment[variable.name] = variable.value;
  return environment;
}

}  // namespace airgap
