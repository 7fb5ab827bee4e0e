#include "core/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/url.hpp"

namespace airgap {
namespace {

constexpr auto kCodeNames = std::to_array<std::pair<Code, std::string_view>>({
    {Code::Usage, "usage"},
    {Code::Config, "config"},
    {Code::Unsupported, "unsupported"},
    {Code::Internal, "internal"},
    {Code::Interrupted, "interrupted"},
    {Code::Io, "io"},
    {Code::DiskFull, "disk-full"},
    {Code::ToolMissing, "tool-missing"},
    {Code::ToolFailed, "tool-failed"},
    {Code::Unsolvable, "unsolvable"},
    {Code::SdistRefused, "sdist-refused"},
    {Code::DownloadFailed, "download-failed"},
    {Code::HashMismatch, "hash-mismatch"},
    {Code::LockInvalid, "lock-invalid"},
    {Code::LockOutdated, "lock-outdated"},
    {Code::PinLost, "pin-lost"},
    {Code::BundleUnreadable, "bundle-unreadable"},
    {Code::BundleDamaged, "bundle-damaged"},
    {Code::BundleIncomplete, "bundle-incomplete"},
    {Code::Untrusted, "untrusted"},
    {Code::FormatTooNew, "format-too-new"},
    {Code::ListenFailed, "listen-failed"},
    {Code::Unreachable, "unreachable"},
    {Code::HostKeyUnknown, "host-key-unknown"},
    {Code::HostKeyChanged, "host-key-changed"},
    {Code::LoginRefused, "login-refused"},
    {Code::SudoRefused, "sudo-refused"},
    {Code::AgentFailed, "agent-failed"},
    {Code::WrongTarget, "wrong-target"},
    {Code::ClockSkew, "clock-skew"},
    {Code::ServerSilent, "server-silent"},
    {Code::LimitNotGranted, "limit-not-granted"},
    {Code::SettingRefused, "setting-refused"},
    {Code::InstallFailed, "install-failed"},
    {Code::ServiceFailed, "service-failed"},
    {Code::EditedSince, "edited-since"},
    {Code::Busy, "busy"},
    {Code::NotSetUp, "not-set-up"},
    {Code::ForeignCluster, "foreign-cluster"},
    {Code::ClusterFailed, "cluster-failed"},
    {Code::TaskNeedsInternet, "task-needs-internet"},
    {Code::SkyPilotMismatch, "skypilot-mismatch"},
    {Code::NotInEffect, "not-in-effect"},
    {Code::PortBlocked, "port-blocked"},
    {Code::HostUnfit, "host-unfit"},
    {Code::TaskFailed, "task-failed"},
});

}  // namespace

std::string_view name_of(Code code) {
  for (const auto& [known, name] : kCodeNames) {
    if (known == code) return name;
  }
  return "internal";
}

Code code_named(std::string_view name) {
  for (const auto& [code, known] : kCodeNames) {
    if (known == name) return code;
  }
  return Code::Internal;
}

int exit_status(Code code) {
  return code == Code::Usage || code == Code::Config || code == Code::Unsupported ? 2 : 1;
}

Error os_error(int number, std::string_view action, std::string_view subject) {
  std::string cause =
      fmt::format("cannot {} '{}': {}", action, subject, std::generic_category().message(number));
  switch (number) {
    case ENOSPC:
    case EDQUOT:
      return {Code::DiskFull, cause, "free some space there, then run the same command again"};
    case EACCES:
    case EPERM:
      return {Code::Io, cause,
              "check its owner, its permissions and 'lsattr', or run as a user who may"};
    case EROFS:
      return {Code::Io, cause, "mount that file system read-write"};
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
      return {Code::Io, cause, "check the path"};
    default:
      return {Code::Io, cause, "remove that cause, then run the same command again"};
  }
}

void check_errno(long result, std::string_view action, std::string_view subject) {
  if (result < 0) throw os_error(errno, action, subject);
}

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (const auto* error = dynamic_cast<const std::filesystem::filesystem_error*>(&exception)) {
    return os_error(error->code().value(), "use", error->path1().string());
  }
  return {Code::Internal, exception.what(), "please report this as a bug"};
}

std::string describe(const Error& error) {
  std::string text = fmt::format("error[{}]: {}\n", name_of(error.code), error.cause);
  for (const auto& doing : error.context) text += fmt::format("  while {}\n", doing);
  text += fmt::format("fix: {}\n", error.remedy);
  // Control characters in quoted input could cut the text short or send terminal commands.
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' && std::isspace(c) == 0; }, '?');
  return redact_credentials(text);
}

std::string Origin::says(std::string_view message) const {
  if (file.empty()) return std::string{message};
  if (line == 0) return fmt::format("{}: {}", file, message);
  return fmt::format("{}:{}: {}", file, line, message);
}

}  // namespace airgap
