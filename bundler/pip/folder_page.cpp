#include "bundler/pip/folder_page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/source.hpp"

namespace airgap {

std::string page_of_folder(const fs::path& folder, const PipList& list, Depot& depot) {
  std::map<std::string_view, std::string_view> asked;
  for (const auto& requirement : list.requirements)
    asked.emplace(requirement.name, requirement.text);
  std::map<std::string, Strings> files_by_project;
  for (const auto& entry : fs::directory_iterator{folder}) {
    const std::string file = entry.path().filename();
    std::error_code dangling;
    if (entry.is_regular_file(dangling))
      files_by_project[normalize_python_name(file.substr(0, file.find('-')))].push_back(file);
  }

  std::string page;
  for (auto& [project, files] : files_by_project) {
    const auto requirement = asked.find(project);
    std::ranges::sort(files);
    for (const auto& file : files) {
      const Strings parts = split(file, '-');
      const bool is_named_wheel =
          requirement != asked.end() && file.ends_with(".whl") && parts.size() > 1 &&
          (files.size() == 1 || requirement->second.ends_with("==" + parts[1]));
      page += fmt::format(
          "<a href=\"{}{}\"></a>\n", replace_all(url_of_path(folder / file), "&", "&amp;"),
          is_named_wheel ? "#sha256=" + depot.add_local(folder / file).digest.hex() : "");
    }
  }
  return page;
}

}  // namespace airgap
