#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "agent/cluster/host_checks.hpp"
#include "agent/setup/gather.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

std::optional<std::string> holder_of_port(const Endpoint& endpoint) try {
  listen_on(endpoint);
  return {};
} catch (const Error&) {
  // ... users:(("nginx",pid=7,fd=6))
  const Strings parts =
      split(output_or_nothing({"ss", "-Hltnp", fmt::format("sport = {}", endpoint.port)}), '"');
  return parts.size() > 1 ? parts[1] : "another program";
}

bool can_load_module(const std::string& module) {
  // Detect a module by its features, as it may be built in or loaded by a container's host.
  const bool is_there =
      module == "overlay"
          ? contains(read_file("/proc/filesystems"), "overlay")
          : fs::exists(module == "br_netfilter" ? "/proc/sys/net/bridge"
                                                : "/proc/sys/net/netfilter/nf_conntrack_count");
  if (is_there || fs::exists("/run/systemd/container")) return is_there;
  // Hardening guides forbid a module with "install NAME /bin/false".
  const Outcome trial = run({.argv = {"modprobe", "--dry-run", "--verbose", module}});
  return trial.ok() && !contains(trial.out, "/false") && !contains(trial.out, "/true") &&
         trim(read_file_if_present("/proc/sys/kernel/modules_disabled").value_or("")) != "1";
}

bool file_system_lists_types(const fs::path& folder) {
  const TempDir scratch{nearest_existing(folder)};
  write_file(scratch / "file", "");
  DIR* listing = ::opendir(scratch.path().c_str());
  if (listing == nullptr) throw os_error(errno, "list", scratch.path().native());
  bool known = true;
  while (const dirent* entry = ::readdir(listing)) known &= entry->d_type != DT_UNKNOWN;
  ::closedir(listing);
  return known;
}

// Times the way that etcd writes its log: a small record, then a flush.
std::chrono::microseconds slow_flush_in(const fs::path& folder) {
  using Clock = std::chrono::steady_clock;
  const TempFile log{nearest_existing(folder)};
  const std::string record(2300, 'x');
  std::vector<Clock::duration> times;
  for (const auto end = Clock::now() + std::chrono::seconds{3};
       times.empty() || (times.size() < 300 && Clock::now() < end);) {
    write_all(log.fd(), record, log.path().native());
    const auto began = Clock::now();
    check_errno(::fdatasync(log.fd()), "flush", log.path().native());
    times.push_back(Clock::now() - began);
  }
  std::ranges::sort(times);
  return std::chrono::duration_cast<std::chrono::microseconds>(
      times[(times.size() - 1) * 99 / 100]);
}

}  // namespace

HostProbes HostProbes::of_this_machine() {
  return {holder_of_port, can_load_module, file_system_lists_types, slow_flush_in};
}

}  // namespace airgap
