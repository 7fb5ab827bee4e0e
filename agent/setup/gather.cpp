#include "agent/setup/gather.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "agent/cluster/membership.hpp"
#include "core/address.hpp"
#include "core/files.hpp"
#include "core/platform.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

// Only trying is reliable: in a user namespace CAP_SYS_RESOURCE is listed but has no effect.
bool can_raise_own_limit() {
  rlimit original{};
  ::getrlimit(RLIMIT_NOFILE, &original);
  const rlimit lowered{std::min(original.rlim_cur, original.rlim_max - 1), original.rlim_max - 1};
  return ::setrlimit(RLIMIT_NOFILE, &lowered) == 0 && ::setrlimit(RLIMIT_NOFILE, &original) == 0;
}

std::set<std::string> active_units() {
  Command command{.argv = {"systemctl", "is-active"}, .timeout = std::chrono::seconds{30}};
  command.argv.insert(command.argv.end(), kUnitsOfInterest.begin(), kUnitsOfInterest.end());
  const Strings states = lines_of(run(command).out);
  std::set<std::string> active;
  for (std::size_t i = 0; i < std::min(states.size(), kUnitsOfInterest.size()); ++i) {
    if (states[i] == "active") active.insert(std::data(kUnitsOfInterest)[i]);
  }
  return active;
}

}  // namespace

std::string output_or_nothing(Strings argv) try {
  const Outcome outcome = run({.argv = std::move(argv), .timeout = std::chrono::seconds{20}});
  return outcome.ok() ? outcome.out : "";
} catch (const Error&) {
  return {};
}

std::string value_after(const std::string& text, std::string_view lead) {
  for (const auto& line : lines_of(text)) {
    const std::size_t at = line.find(lead);
    if (at != std::string::npos) return std::string{trim(line.substr(at + lead.size()), " \"'")};
  }
  return {};
}

fs::path kernel_value_path(const std::string& key) {
  return "/proc/sys/" + replace_all(key, ".", "/");
}

std::optional<FileLimit> limit_of_process(const std::string& pid) {
  constexpr std::string_view kRow = "Max open files";
  for (const auto& line : lines_of(read_file_if_present("/proc/" + pid + "/limits").value_or(""))) {
    if (line.starts_with(kRow))
      return FileLimit::parse(replace_all(line.substr(kRow.size()), "files", ""));
  }
  return {};
}

std::string accelerator_product() {
  if (!find_on_path("nvidia-smi")) return {};
  const Outcome outcome = run({.argv = {"nvidia-smi", "--query-gpu=name", "--format=csv,noheader"},
                               .timeout = std::chrono::seconds{60}});
  return outcome.ok() ? split(outcome.out, '\n').front() : "";
}

Greeting greet() {
  std::array<char, 256> hostname{};
  ::gethostname(hostname.data(), hostname.size() - 1);
  return {hostname.data(), this_machine_identity(), interface_addresses(), read_membership()};
}

std::chrono::milliseconds skew_from(std::int64_t head_time_ms) {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()) -
         milliseconds{head_time_ms};
}

void gather_live_facts(Facts& facts) {
  if (!fs::exists("/run/systemd/system")) {
    throw Error{Code::WrongTarget, "it does not run systemd",
                "use a system that boots with systemd"};
  }
  facts.live = true;
  facts.active_units = active_units();
  facts.answers = accepts_connections;
  facts.addresses.clear();
  for (const auto& range : interface_addresses()) facts.addresses.push_back(without_prefix(range));
  facts.in_container = fs::exists("/run/systemd/container");
  for (const char* key :
       {"fs.nr_open", "fs.file-max", kLeastInotify[0].first, kLeastInotify[1].first}) {
    facts.kernel[key] =
        parse_number(trim(read_file_if_present(kernel_value_path(key)).value_or(""))).value_or(0);
  }
  // A container shares its kernel values with its host, so we leave them alone there.
  if (facts.in_container) {
    facts.nofile_ceiling = std::min(facts.kernel["fs.nr_open"], facts.kernel["fs.file-max"]);
  }
  facts.can_raise_limits = can_raise_own_limit();
  if (!facts.can_raise_limits) {
    facts.nofile_ceiling =
        std::min(facts.nofile_ceiling, limit_of_process("1").value_or(FileLimit{}).hard);
  }
}

std::optional<FileLimit> limit_of_new_service() {
  // Through a file, as systemd-run's --pipe needs D-Bus, which a small system may lack.
  const TempDir scratch{"/run"};
  const fs::path output = scratch / "limits";
  run({.argv = {"systemd-run", "--quiet", "--collect", "--property=Type=oneshot",
                "--property=StandardOutput=file:" + output.string(), "/bin/sh", "-c", kPrintLimits},
       .timeout = std::chrono::seconds{30}});
  return FileLimit::parse(read_file_if_present(output).value_or(""));
}

}  // namespace airgap
