#include "bundler/apt/machine.hpp"

#include <unistd.h>

#include <algorithm>

#include "bundler/apt/keyring.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {

MachineApt::MachineApt() {
  // A head without apt can still follow a lock.
  if (!find_on_path("apt-config")) return;
  const std::string dump =
      run_checked({.argv = {"apt-config", "dump", "--format", "%f %v%n"}}, Code::ToolFailed,
                  "correct this machine's apt configuration");
  for (const auto& line : lines_of(dump)) {
    const std::size_t mark = line.find(' ');
    if (mark != std::string::npos) settings_[lower(line.substr(0, mark))] = line.substr(mark + 1);
  }
}

std::string MachineApt::setting(const std::string& name) const {
  const auto found = settings_.find(lower(name));
  return found == settings_.end() ? "" : found->second;
}

fs::path MachineApt::etc_path(const std::string& name) const {
  return fs::path{setting("Dir")} / setting("Dir::Etc") / setting("Dir::Etc::" + name);
}

std::vector<fs::path> MachineApt::files(const std::string& main, const std::string& parts,
                                        const Strings& extensions) const {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{etc_path(parts), absent}) {
    if (has(extensions, entry.path().extension().native())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  files.insert(files.begin(), etc_path(main));
  std::erase_if(files, [](const fs::path& file) {
    return ::access(file.c_str(), R_OK) != 0 || !fs::is_regular_file(file);
  });
  return files;
}

std::vector<AptEntry> MachineApt::sources() const {
  std::vector<AptEntry> entries;
  for (const auto& file : files("sourcelist", "sourceparts", {".list", ".sources"})) {
    read_sources_file(file, file, entries);
  }
  return entries;
}

std::string MachineApt::trusted_keys() const {
  std::string keys;
  for (const auto& file : files("trusted", "trustedparts", {".gpg", ".asc"})) {
    keys += binary_keys(read_file(file));
  }
  return keys;
}

void MachineApt::learn_access(Access& access) const {
  for (const auto& file : files("netrc", "netrcparts", {".conf"})) {
    access.learn_from_netrc(read_file(file));
  }
  // apt's https takes the settings of http unless it has its own.
  for (const auto& [scheme, from] : std::initializer_list<std::array<std::string, 2>>{
           {"http", "http"}, {"https", "http"}, {"https", "https"}}) {
    const std::string key = "acquire::" + from + "::proxy";
    for (const auto& [name, value] : settings_) {
      if (value.empty() || (name != key && !name.starts_with(key + "::"))) continue;
      const std::string scope = name == key ? scheme : scheme + "://" + name.substr(key.size() + 2);
      access.proxies[scope] = value == "DIRECT" || value == "false" ? "" : value;
    }
  }
  for (const auto& [name, field] : {std::pair{"CaInfo", &access.ca_file},
                                    {"SslCert", &access.client_certificate},
                                    {"SslKey", &access.client_key}}) {
    const std::string value = setting(std::string{"Acquire::https::"} + name);
    if (!value.empty()) *field = value;
  }
  if (has({"false", "no", "0"}, setting("Acquire::https::Verify-Peer"))) {
    access.unverified_hosts = {"*"};
  }
}

}  // namespace airgap
