#include "bundler/target.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>

#include <array>
#include <charconv>

#include "core/process.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

struct Release {
  std::string_view os, codename, glibc;
};

constexpr auto kReleases = std::to_array<Release>({
    {"debian-10", "buster", "2.28"},
    {"debian-11", "bullseye", "2.31"},
    {"debian-12", "bookworm", "2.36"},
    {"debian-13", "trixie", "2.41"},
    {"ubuntu-18.04", "bionic", "2.27"},
    {"ubuntu-20.04", "focal", "2.31"},
    {"ubuntu-22.04", "jammy", "2.35"},
    {"ubuntu-24.04", "noble", "2.39"},
    {"ubuntu-24.10", "oracular", "2.40"},
    {"ubuntu-25.04", "plucky", "2.41"},
    {"ubuntu-25.10", "questing", "2.42"},
    {"ubuntu-26.04", "resolute", "2.43"},
});

bool is_version(const std::string& text, int major, std::size_t most_parts) {
  const Version version = Version::at_start_of(text);
  return version.numbers.size() >= 2 && version.numbers.size() <= most_parts &&
         version.numbers[0] == major && text == version.text();
}

std::string glibc_of(const std::string& os, const BundleRequest& request) {
  if (os == this_os()) return major_minor(::gnu_get_libc_version());
  Strings known;
  for (const auto& release : kReleases) {
    if (release.os == os) return std::string{release.glibc};
    known.emplace_back(release.os);
  }
  if (request.pip.empty() && request.conda.empty() && !request.runtime) return {};
  const auto meant = nearest(os, known);
  throw Error{Code::Config,
              request.target_origin.says(fmt::format("the glibc of '{}' is not known", os)),
              fmt::format("{}set target.glibc to what 'ldd --version' says on a blade",
                          meant ? fmt::format("did you mean '{}'? If not, ", *meant) : "")};
}

}  // namespace

Target settle_target(const BundleRequest& request, const Target* locked) {
  const auto refuse = [&](std::string_view key, const std::string& value, const char* remedy) {
    return Error{Code::Config,
                 request.target_origin.says(fmt::format("target.{} cannot be '{}'", key, value)),
                 remedy};
  };
  Target target = request.target;
  if (target.os.empty()) target.os = locked != nullptr ? locked->os : this_os();
  if (!is_word(target.os, "-._")) {
    throw refuse("os", target.os, "write ID-VERSION_ID from a blade's /etc/os-release: debian-12");
  }
  if (target.arch.empty()) target.arch = locked != nullptr ? locked->arch : this_arch();
  const auto arch = canonical_arch(target.arch);
  if (!arch) throw refuse("arch", target.arch, "write x86_64 or aarch64");
  target.arch = *arch;

  if (target.glibc.empty()) {
    const bool as_locked = locked != nullptr && locked->os == target.os;
    target.glibc = as_locked ? locked->glibc : glibc_of(target.os, request);
  } else if (!is_version(target.glibc, 2, 2)) {
    throw refuse("glibc", target.glibc, "write a version such as \"2.36\"");
  }
  if (!target.python.empty() && !is_version(target.python, 3, 3)) {
    throw refuse("python", target.python, "write a version such as \"3.10\"");
  }
  return target;
}

std::string this_python(const Origin& target_origin) {
  if (find_on_path("python3")) {
    const Strings words = words_of(run({.argv = {"python3", "--version"}}).out);
    if (words.size() == 2 && Version::at_start_of(words[1]).numbers.size() >= 2)
      return major_minor(words[1]);
  }
  throw Error{Code::Config,
              target_origin.says("nothing says which Python the blades run, and this machine has "
                                 "no python3 to go by"),
              "set target.python, such as \"3.10\""};
}

std::string os_with_codename(std::string_view codename) {
  for (const auto& release : kReleases) {
    if (release.codename == codename) return std::string{release.os};
  }
  return {};
}

}  // namespace airgap
