#include "cli/commands/installation.hpp"

#include <link.h>

#include "bundler/access.hpp"
#include "core/files.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

fs::path own_prefix() { return own_executable().parent_path().parent_path(); }

// Leaves out glibc's libraries, which must match the loader of the machine that runs us.
std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> libraries;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        const fs::path path = object->dlpi_name;
        const std::string stem = split(path.filename().native(), '.')[0];
        if (path.is_absolute() && !stem.starts_with("ld-") && !stem.starts_with("libnss_") &&
            !has({"libc", "libm", "libdl", "libpthread", "libresolv", "librt"}, stem))
          static_cast<std::vector<fs::path>*>(list)->push_back(path);
        return 0;
      },
      &libraries);
  return libraries;
}

// Replaces each trusted key's path with the key itself, as the key's file is not carried.
std::string config_to_carry(const Config& config, Progress& progress) {
  const std::string original = decode_text(read_file(config.file));
  std::string text = with_secrets_masked(original);
  if (text != original) progress.warn("the carried airgap.yaml has *** in place of each login");
  const YamlValue root = YamlValue::parse(text, config.file);
  const auto listed = root["trust"].items();
  for (std::size_t index = listed.size(); index-- > 0;) {
    const std::string& written = listed[index]->text();
    const std::size_t at = text.find(written, listed[index]->offset);
    if (at != std::string::npos) text.replace(at, written.size(), config.trust.at(index).line());
  }
  return text;
}

}  // namespace

fs::path own_tools_dir() { return own_prefix() / "libexec/sky-airgap"; }

std::map<std::string, fs::path> own_agents() {
  std::map<std::string, fs::path> agents{
      {this_arch(), own_executable().parent_path() / "sky-airgap-agent"}};
  for (const std::string arch : {"x86_64", "aarch64"}) {
    if (const fs::path file = own_tools_dir() / ("sky-airgap-agent-" + arch); fs::exists(file))
      agents.emplace(arch, file);
  }
  return agents;
}

CarriedFiles self_to_carry(const Config& config, Progress& progress) {
  CarriedFiles files{{"airgap.yaml", {}, config_to_carry(config, progress)},
                     {"bin/sky-airgap", own_executable()}};
  for (const auto& [arch, file] : own_agents())
    files.push_back({file.lexically_relative(own_prefix()), file});
  for (const fs::path& library : loaded_libraries())
    files.push_back({"lib/sky-airgap" / library.filename(), library});
  return files;
}

}  // namespace airgap
