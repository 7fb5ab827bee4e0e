#include "core/platform.hpp"

#include <sys/utsname.h>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Target, os, arch, python, glibc)

std::string os_from_release_file(std::string_view text) {
  const auto value_of = [&](std::string_view key) -> std::string {
    for (const auto& line : lines_of(text)) {
      if (line.starts_with(key)) return std::string{trim(line.substr(key.size()), "\"' \r")};
    }
    return {};
  };
  const std::string id = value_of("ID=");
  std::string version = value_of("VERSION_ID=");
  if (version.empty()) version = value_of("VERSION_CODENAME=");
  return version.empty() ? id : id + "-" + version;
}

std::optional<std::string> canonical_arch(std::string_view name) {
  if (name == "x86_64" || name == "amd64") return "x86_64";
  if (name == "aarch64" || name == "arm64") return "aarch64";
  return {};
}

std::string this_os() {
  return os_from_release_file(read_file_if_present("/etc/os-release").value_or(""));
}

std::string this_arch() {
  utsname names{};
  ::uname(&names);
  return names.machine;
}

std::string this_machine_identity() {
  // Cloned disks share a machine ID, and containers may share a boot ID.
  return Digest::of(read_file_if_present("/etc/machine-id").value_or("") +
                    read_file_if_present("/proc/sys/kernel/random/boot_id").value_or(""))
      .hex();
}

std::string_view program_version() { return AIRGAP_VERSION; }

}  // namespace airgap
