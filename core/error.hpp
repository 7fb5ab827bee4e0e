#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace airgap {

// Stable: scripts and tests match on a code's name, so the wording is free to improve.
enum class Code : std::uint8_t {
  Usage,
  Config,
  Unsupported,
  Internal,
  Interrupted,
  Io,
  DiskFull,
  ToolMissing,
  ToolFailed,
  Unsolvable,
  SdistRefused,
  DownloadFailed,
  HashMismatch,
  LockInvalid,
  LockOutdated,
  PinLost,
  BundleUnreadable,
  BundleDamaged,
  BundleIncomplete,
  Untrusted,
  FormatTooNew,
  ListenFailed,
  Unreachable,
  HostKeyUnknown,
  HostKeyChanged,
  LoginRefused,
  SudoRefused,
  AgentFailed,
  WrongTarget,
  ClockSkew,
  ServerSilent,
  LimitNotGranted,
  SettingRefused,
  InstallFailed,
  ServiceFailed,
  EditedSince,
  Busy,
  NotSetUp,
  ForeignCluster,
  ClusterFailed,
  TaskNeedsInternet,
  SkyPilotMismatch,
  NotInEffect,
  PortBlocked,
  HostUnfit,
  TaskFailed,
};

std::string_view name_of(Code code);
Code code_named(std::string_view name);
int exit_status(Code code);

struct Error : std::exception {
  Error(Code kind, std::string why, std::string fix)
      : code(kind), cause(std::move(why)), remedy(std::move(fix)) {}
  const char* what() const noexcept override { return cause.c_str(); }

  Code code;
  std::string cause, remedy;
  std::vector<std::string> context;  // Innermost first.
};

decltype(auto) with_context(std::string doing, auto&& body) try {
  return body();
} catch (Error& error) {
  error.context.push_back(std::move(doing));
  throw;
}

// "cannot ACTION 'SUBJECT': reason", with the remedy that fits the error number.
Error os_error(int number, std::string_view action, std::string_view subject);

// Throws os_error when a system call's result is negative.
void check_errno(long result, std::string_view action, std::string_view subject);

// Any exception as an Error, for the places that report instead of unwinding.
Error as_error(const std::exception& exception);

// The lines that the user reads: cause, context, remedy.
std::string describe(const Error& error);

// Where the user wrote something, for messages.
struct Origin {
  std::string file;
  int line = 0;  // From 1; 0 when unknown.

  // "FILE:LINE: MESSAGE", or what is known of it.
  std::string says(std::string_view message) const;
};

}  // namespace airgap
