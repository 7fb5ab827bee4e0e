#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace airgap {

// The system that a bundle is made for.
struct Target {
  std::string os;      // ID-VERSION_ID of os-release: "debian-12", "ubuntu-24.04".
  std::string arch;    // "x86_64" or "aarch64".
  std::string python;  // "3.10"; empty when nothing in the bundle depends on it.
  std::string glibc;   // "2.36".
  bool operator==(const Target&) const = default;
};
void to_json(nlohmann::json& json, const Target& target);
void from_json(const nlohmann::json& json, Target& target);

// "debian-12" from the text of /etc/os-release; empty when it names none.
std::string os_from_release_file(std::string_view text);

// Takes the kernel's and Debian's spellings alike: "amd64" gives "x86_64".
std::optional<std::string> canonical_arch(std::string_view name);

std::string this_os();
std::string this_arch();

// Equal for two processes only when they run on one booted system.
std::string this_machine_identity();

std::string_view program_version();

}  // namespace airgap
