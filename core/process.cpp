#include "core/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "core/stall_watch.hpp"

namespace airgap {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    check_errno(::pipe2(ends.data(), O_CLOEXEC), "create", "a pipe");
    reader = Fd{ends[0]};
    writer = Fd{ends[1]};
  }
  Fd reader, writer;
};

struct SpawnSettings {
  SpawnSettings() {
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

Strings environment_for(const Command& command) {
  Strings entries;
  for (char** entry = environ; command.inherit_environment && *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    // Child programs, such as an sdist's build, must not see our passwords and passphrases.
    const bool is_our_secret = name.starts_with("SKY_AIRGAP_") &&
                               (name.ends_with("_PASSWORD") || name.ends_with("_PASSPHRASE"));
    if (!is_our_secret && !command.environment.contains(name)) entries.push_back(text);
  }
  for (const auto& [name, value] : command.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool has_exited(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void drain(Fd& fd, std::string& into) {
  std::array<char, 16384> buffer{};
  const std::size_t count = read_some(fd.get(), buffer, "a program's output");
  into.append(buffer.data(), count);
  if (count == 0) fd.close();
}

void feed(Fd& fd, std::string_view& input) {
  const ssize_t count = ::write(fd.get(), input.data(), input.size());
  if (count > 0) input.remove_prefix(static_cast<std::size_t>(count));
  if (input.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) fd.close();
}

}  // namespace

std::string Outcome::complaint() const { return last_lines(trim(err).empty() ? out : err, 20); }

Child::Child(const Command& command, const Fd& socket) {
  log_debug("running " + join(command.argv, " "));
  Pipe input;
  Pipe output;
  Pipe errors;
  SpawnSettings settings;
  ::posix_spawn_file_actions_adddup2(&settings.actions, (socket ? socket : input.reader).get(),
                                     STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&settings.actions, (socket ? socket : output.writer).get(),
                                     STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&settings.actions, errors.writer.get(), STDERR_FILENO);
  if (!command.directory.empty()) {
    ::posix_spawn_file_actions_addchdir_np(&settings.actions, command.directory.c_str());
  }
  sigset_t all;
  ::sigfillset(&all);
  ::posix_spawnattr_setsigdefault(&settings.attributes, &all);
  // With no terminal, a program that would prompt fails instead of waiting unseen.
  ::posix_spawnattr_setflags(&settings.attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  Strings argv = command.argv;
  Strings environment = environment_for(command);
  const int failure =
      ::posix_spawnp(&pid_, argv.at(0).c_str(), &settings.actions, &settings.attributes,
                     pointers_to(argv).data(), pointers_to(environment).data());
  if (failure == ENOENT) {
    throw Error{Code::ToolMissing, fmt::format("cannot find the program '{}'", argv[0]),
                "install it, or put it on PATH"};
  }
  if (failure != 0) throw os_error(failure, "run", argv[0]);
  in = std::move(input.writer);
  out = std::move(output.reader);
  err = std::move(errors.reader);
}

Child::~Child() {
  if (pid_ <= 0) return;
  ::kill(-pid_, SIGKILL);
  wait();
}

int Child::wait() {
  int status = 0;
  const pid_t pid = std::exchange(pid_, -1);
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Outcome run(const Command& command) {
  const auto started = std::chrono::steady_clock::now();
  Child child{command};
  Outcome outcome;
  std::optional<StallWatch> watch;
  if (command.longest_stall) watch.emplace(child.pid(), *command.longest_stall);
  std::string_view input = command.input;
  ::fcntl(child.in.get(), F_SETFL, O_NONBLOCK);
  if (input.empty()) child.in.close();

  // Wait for the program's exit, not for EOF: a daemon that it started may keep the pipes open.
  for (;;) {
    throw_if_interrupted();
    if (command.timeout && std::chrono::steady_clock::now() - started > *command.timeout) {
      throw Error{Code::ToolFailed,
                  fmt::format("'{}' did not finish in {} s", join(command.argv, " "),
                              command.timeout->count()),
                  "run it by hand to see what it waits for"};
    }
    const bool exited = has_exited(child.pid());
    std::array<pollfd, 3> streams{
        {{child.out.get(), POLLIN}, {child.err.get(), POLLIN}, {child.in.get(), POLLOUT}}};
    const int wait_ms = child.out || child.err ? 100 : 1;
    if (::poll(streams.data(), streams.size(), exited ? 0 : wait_ms) == 0 && exited) break;
    if (streams[0].revents != 0) drain(child.out, outcome.out);
    if (streams[1].revents != 0) drain(child.err, outcome.err);
    if (watch && watch->look((streams[0].revents | streams[1].revents) != 0) && command.on_progress)
      command.on_progress();
    if (watch && watch->is_stalled()) {
      throw Error{Code::ToolFailed,
                  fmt::format("{} hangs, and was ended. It last said:\n{}", command.argv[0],
                              last_lines(outcome.out + outcome.err, 6)),
                  "run it by hand to see what it waits for"};
    }
    if (streams[2].revents != 0) feed(child.in, input);
  }
  outcome.status = child.wait();
  return outcome;
}

std::string run_checked(const Command& command, Code code, std::string remedy) {
  Outcome outcome = run(command);
  if (!outcome.ok()) {
    throw Error{
        code,
        fmt::format("{} failed with status {}:\n{}", fs::path{command.argv[0]}.filename().string(),
                    outcome.status, outcome.complaint()),
        std::move(remedy)};
  }
  return std::move(outcome.out);
}

std::optional<fs::path> find_on_path(std::string_view program) {
  for (const auto& directory : split(environment_value("PATH").value_or(""), ':')) {
    fs::path candidate = fs::path{directory} / program;
    if (::access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) return candidate;
  }
  return {};
}

std::optional<std::string> environment_value(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return {};
  return value;
}

}  // namespace airgap
