#include "cli/terminal/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/interrupt.hpp"
#include "core/process.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

void emit(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

winsize terminal_size() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 20 || size.ws_row < 4) {
    return {.ws_row = 24, .ws_col = 80};
  }
  return size;
}

// The last space within `columns`, or else the first after. Never in 'quotes': users paste those.
std::size_t best_break(std::string_view line, std::size_t columns) {
  std::size_t best = std::string::npos;
  bool quoted = false;
  for (std::size_t at = 2; at < line.size() && (at <= columns || best == std::string::npos); ++at) {
    if (line[at] == '\'') quoted = !quoted && line[at - 1] == ' ';
    if (line[at] == ' ' && !quoted) best = at;
  }
  return best;
}

std::string bar(std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t kCells = 16;
  return fmt::format("[{:<{}}] {} of {}", std::string(std::min(done, total) * kCells / total, '#'),
                     kCells, human_size(done), human_size(total));
}

}  // namespace

bool Console::is_terminal() {
  return ::isatty(STDERR_FILENO) == 1 && environment_value("TERM") != "dumb";
}

std::string Console::fitted(std::string_view text) {
  return is_terminal() ? wrap_prose(text, terminal_size().ws_col) : std::string{text};
}

std::string wrap_prose(std::string_view text, std::size_t columns) {
  Strings wrapped;
  for (std::string line : split(text, '\n')) {
    const bool is_prose = !line.starts_with(' ');
    while (is_prose && line.size() > columns) {
      const std::size_t at = best_break(line, columns);
      if (at == std::string::npos) break;
      wrapped.push_back(line.substr(0, at));
      line.replace(0, at, " ");
    }
    wrapped.push_back(std::move(line));
  }
  return join(wrapped, "\n");
}

Console::Console() : terminal_(is_terminal()) {
  if (!terminal_) return;
  painter_ = std::jthread{[this](const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (!tick_.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); })) {
      if (!asking_) draw();
    }
  }};
}

Console::~Console() {
  painter_ = {};
  emit(erasure());
}

Console::Task* Console::find(std::string_view name) {
  const auto found = std::ranges::find(tasks_, name, &Task::name);
  return found == tasks_.end() ? nullptr : &*found;
}

std::string Console::erasure() {
  const std::size_t lines = std::exchange(lines_drawn_, 0);
  return lines == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", lines);
}

// No line may wrap and none may scroll off, or the next erasure would miss it.
void Console::draw() {
  const winsize size = terminal_size();
  const std::size_t shown = std::min<std::size_t>(tasks_.size(), size.ws_row - 3);
  std::size_t name_width = 0;
  for (const auto& task : tasks_) name_width = std::max(name_width, task.name.size());

  std::string frame = erasure();
  for (std::size_t i = 0; i < shown; ++i, ++lines_drawn_) {
    const Task& task = tasks_[i];
    const std::string state = task.total_bytes > 0
                                  ? bar(task.done_bytes, task.total_bytes)
                                  : fmt::format("({} s)", (Clock::now() - task.started) / 1s);
    const std::size_t columns = size.ws_col - 1U;
    const std::size_t room = columns - std::min(columns, name_width + state.size() + 3);
    frame += fmt::format("{:<{}}  {} {}", task.name, name_width, task.doing.substr(0, room), state)
                 .substr(0, columns) +
             "\n";
  }
  if (shown < tasks_.size()) {
    frame += fmt::format("and {} more\n", tasks_.size() - shown);
    ++lines_drawn_;
  }
  emit(frame);
}

void Console::step(std::string_view task, std::string_view doing, std::uint64_t total_bytes) {
  const std::scoped_lock lock{mutex_};
  Task* slot = find(task);
  if (slot == nullptr) slot = &tasks_.emplace_back();
  *slot = {std::string{task}, redact_credentials(doing), total_bytes, 0, Clock::now(),
           Clock::now()};
  if (terminal_) return;
  emit(fmt::format("{}: {}{}\n", task, slot->doing,
                   total_bytes > 0 ? " (" + human_size(total_bytes) + ")" : ""));
}

void Console::advance(std::string_view task, std::uint64_t more_bytes) {
  const std::scoped_lock lock{mutex_};
  Task* slot = find(task);
  if (slot == nullptr) return;
  slot->done_bytes += more_bytes;
  if (terminal_ || slot->total_bytes == 0 || Clock::now() - slot->last_told < 10s) return;
  slot->last_told = Clock::now();
  emit(fmt::format("{}: {} of {}\n", task, human_size(slot->done_bytes),
                   human_size(slot->total_bytes)));
}

void Console::finish(std::string_view task) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(tasks_, [&](const Task& known) { return known.name == task; });
}

void Console::warn(std::string_view message) { say(fmt::format("warning: {}", message)); }

void Console::say(std::string_view line) {
  const std::scoped_lock lock{mutex_};
  emit(erasure() + fitted(redact_credentials(line)) + "\n");
}

bool Console::can_ask() { return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1; }

// Empty after Ctrl-C.
std::string Console::ask(std::string_view prompt) {
  std::unique_lock lock{mutex_};
  asking_ = true;
  emit(fmt::format("{}{}", erasure(), prompt));
  lock.unlock();  // The other nodes go on meanwhile.

  pollfd input{STDIN_FILENO, POLLIN};
  while (!interrupted() && ::poll(&input, 1, 100) <= 0) {
  }
  std::array<char, 1024> answer{};
  const ssize_t size = interrupted() ? 0 : ::read(STDIN_FILENO, answer.data(), answer.size());
  lock.lock();
  asking_ = false;
  return std::string{
      trim({answer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))}, "\r\n")};
}

bool Console::confirm(std::string_view question) {
  return can_ask() && has({"y", "yes"}, lower(trim(ask(fmt::format("{} [y/N] ", question)))));
}

std::optional<std::string> Console::ask_unseen(std::string_view question) {
  termios usual{};
  if (!can_ask() || ::tcgetattr(STDIN_FILENO, &usual) != 0) return {};
  termios quiet = usual;
  quiet.c_lflag = (quiet.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
  std::string answer = ask(fmt::format("{}: ", question));
  ::tcsetattr(STDIN_FILENO, TCSANOW, &usual);
  throw_if_interrupted();
  return answer;
}

}  // namespace airgap
