#include "core/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "core/error.hpp"

namespace airgap {
namespace {

std::atomic<bool> was_interrupted{false};

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { was_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  struct sigaction inherited{};
  ::sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);  // Honours nohup.
  std::signal(SIGPIPE, SIG_IGN);
}

bool interrupted() { return was_interrupted; }

void throw_if_interrupted() {
  if (interrupted()) {
    throw Error{Code::Interrupted, "interrupted", "run the same command again to resume"};
  }
}

}  // namespace airgap
