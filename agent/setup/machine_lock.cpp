#include "agent/setup/machine_lock.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "core/error.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

constexpr const char* kMachineLock = "/run/.sky-airgap.lock";
constexpr const char* kWindingDownMark = "/run/.sky-airgap-ending.lock";

// Whoever can open a file can lock it, so only root may open these.
Fd open_lock_file(const char* path) {
  return open_file(path, O_RDONLY | O_CREAT | O_NOFOLLOW, 0600);
}

Fd await_lock(const char* path, int kind) {
  Fd file = open_lock_file(path);
  check_errno(TEMP_FAILURE_RETRY(::flock(file.get(), kind)), "lock", path);
  return file;
}

std::optional<Fd> try_lock_file(const char* path) {
  open_lock_file(path);
  return try_lock(path);
}

}  // namespace

Fd take_machine_lock(const fs::path& root, const std::function<void()>& on_wait) {
  using namespace std::chrono_literals;
  constexpr auto kLongestWindingDown = 10min;  // The head waits a little longer for an answer.
  bool told = false;
  // A run that was just interrupted may need a moment to notice.
  for (std::chrono::milliseconds waited{}, patience = 2s; waited < patience; waited += 50ms) {
    if (auto held = root == "/" ? try_lock_file(kMachineLock) : try_lock(root))
      return std::move(*held);
    if (root == "/" && waited < kLongestWindingDown && !try_lock_file(kWindingDownMark)) {
      patience = waited + 2s;
      if (!std::exchange(told, true)) on_wait();
    }
    std::this_thread::sleep_for(50ms);
  }
  throw Error{Code::Busy, "another setup or rollback is at work there",
              "wait for it to end, then run the same command again"};
}

Fd await_machine_lock() { return await_lock(kMachineLock, LOCK_EX); }

// A blocking, shared lock, because a run that tests for the mark briefly locks the same file.
Fd mark_as_winding_down() { return await_lock(kWindingDownMark, LOCK_SH); }

HeadWatch::HeadWatch()
    : stop_(::eventfd(0, EFD_CLOEXEC)), watcher_([this](const std::stop_token& stop) {
        const std::stop_callback wake{stop, [this] { ::eventfd_write(stop_.get(), 1); }};
        std::array ends{pollfd{STDIN_FILENO, POLLRDHUP}, pollfd{stop_.get(), POLLIN}};
        TEMP_FAILURE_RETRY(::poll(ends.data(), ends.size(), -1));
        if (ends[0].revents == 0) return;
        gone_ = true;
        try {
          mark_ = mark_as_winding_down();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run is then told "busy".
        }
      }) {}

}  // namespace airgap
