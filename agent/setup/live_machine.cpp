#include "agent/setup/live_machine.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <thread>

#include "agent/cluster/pods.hpp"
#include "agent/doctor/probes.hpp"
#include "agent/setup/certificates.hpp"
#include "agent/setup/debs.hpp"
#include "agent/setup/gather.hpp"
#include "agent/setup/python_runtime_build.hpp"
#include "agent/store/share_build.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

void systemctl(const std::string& verb, const Strings& units) {
  Command command{.argv = {"systemctl", verb}, .timeout = 180s};
  command.argv.insert(command.argv.end(), units.begin(), units.end());
  run_checked(command, Code::ServiceFailed, "see 'journalctl -xe' on that machine");
}

// A setup may have been cut short before it loaded a unit, or the unit was removed since.
bool is_there(const std::string& unit) {
  const Outcome state = run(
      {.argv = {"systemctl", "show", "--property=LoadState,ActiveState", unit}, .timeout = 30s});
  return !contains(state.out, "=not-found") || contains(state.out, "=active");
}

void start_mirror(bool in_place) {
  const MirrorConfig config = MirrorConfig::parse(read_file(kMirrorConfigPath));
  if (in_place && mirror_health({"127.0.0.1", config.port}).starts_with("ok ")) {
    systemctl("kill", {"--signal=HUP", kMirrorUnit});
  } else {
    systemctl("restart", {kMirrorUnit});
  }
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  // Asking systemd takes longer than starting the mirror, so ask only on every 50th poll.
  for (int looks = 1; mirror_health({"127.0.0.1", config.port}) != "ok " + config.generation;
       ++looks) {
    if (std::chrono::steady_clock::now() > deadline ||
        (looks % 50 == 0 &&
         !run({.argv = {"systemctl", "is-active", kMirrorUnit}, .timeout = 30s}).ok())) {
      const Outcome log =
          run({.argv = {"journalctl", "--unit", kMirrorUnit, "--lines=6", "--output=cat"}});
      throw Error{Code::ServiceFailed, "the mirror did not start:\n" + std::string{trim(log.out)},
                  fmt::format("every user must be able to read {} and to run programs in {}",
                              config.store_dir, kStateDir)};
    }
    std::this_thread::sleep_for(20ms);
  }
}

void set_clock(std::chrono::milliseconds skew) {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch() - skew;
  const timespec wanted{time / 1s, (time % 1s).count()};
  check_errno(::clock_settime(CLOCK_REALTIME, &wanted), "set", "the clock");
  // Without this, the next boot brings back the old time.
  if (find_on_path("hwclock")) run({.argv = {"hwclock", "--systohc"}, .timeout = 30s});
}

const Content& content_in(const Supplies& supplies) {
  if (supplies.content == nullptr) throw std::logic_error{"an install was planned with no bundle"};
  return *supplies.content;
}

void change_share(const Action& action, const Tree& tree, const Supplies& supplies) {
  const fs::path folder = tree.locate(action.arguments.at(0));
  if (action.verb == Verb::RemoveShare) return remove_share(folder);
  build_share(content_in(supplies).manifest().shared, content_in(supplies).store(), folder);
}

[[noreturn]] void refuse_effect() {
  throw Error{Code::SettingRefused, "the system is mounted, not running", "boot it"};
}

}  // namespace

// Several setups in a row must not run into systemd's limit on starts.
void restart_unit(const std::string& unit) {
  run({.argv = {"systemctl", "reset-failed", unit}, .timeout = 30s});
  systemctl("restart", {unit});
}

const Content& LiveMachine::content() const { return content_in(supplies_); }

void LiveMachine::set_kernel_value(const std::string& key, std::uint64_t value) {
  write_all(open_file(kernel_value_path(key), O_WRONLY).get(), std::to_string(value), key);
}

void LiveMachine::perform(const Action& action) {
  supplies_.on_progress();
  const Strings& arguments = action.arguments;
  switch (action.verb) {
    case Verb::ReloadSystemd:
      return systemctl("daemon-reload", {});
    case Verb::Restart:
      return restart_unit(arguments.at(0));
    case Verb::Reload:
      return systemctl("reload", arguments);
    case Verb::Stop:
      if (is_there(arguments.at(0))) systemctl("stop", arguments);
      return;
    case Verb::RestartIfThere:
      if (is_there(arguments.at(0))) restart_unit(arguments.at(0));
      return;
    case Verb::RestartRuntime:
      return restart_runtime_unit(arguments.at(0));
    case Verb::StartMirror:
      return start_mirror(has(arguments, kInPlace));
    case Verb::RefreshApt:
      return refresh_apt_lists();
    case Verb::InstallDebs:
      // Pass only the requested names, so that apt marks the other packages as dependencies.
      return BundledDebs{content()}.install(supplies_.wishes.install_apt, supplies_.on_progress);
    case Verb::BuildPythonRuntime:
      return build_python_runtime(content(), mirror_url(supplies_.wishes), arguments.at(0),
                                  supplies_.on_progress);
    case Verb::RemovePythonRuntime:
      return remove_python_runtime(arguments.at(0));
    case Verb::BuildShare:
    case Verb::RemoveShare:
      return change_share(action, Tree{}, supplies_);
    case Verb::IssueCertificate:
    case Verb::RemoveCertificate:
      return change_certificate(action, Tree{});
    case Verb::SetClock:
      return set_clock(supplies_.clock_skew);
  }
}

void MountedMachine::set_kernel_value(const std::string& /*key*/, std::uint64_t /*value*/) {
  refuse_effect();
}

void MountedMachine::perform(const Action& action) {
  if (action.verb == Verb::IssueCertificate || action.verb == Verb::RemoveCertificate)
    return change_certificate(action, tree_);
  if (action.verb != Verb::BuildShare && action.verb != Verb::RemoveShare) refuse_effect();
  change_share(action, tree_, supplies_);
}

}  // namespace airgap
