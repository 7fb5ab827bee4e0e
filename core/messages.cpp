#include "core/messages.hpp"

#include <poll.h>

#include "core/json.hpp"

namespace airgap {

std::size_t PipeStream::read(std::span<char> buffer) {
  if (pollfd input{input_, POLLIN}; ::poll(&input, 1, silence_ms_) == 0) return 0;
  return read_some(input_, buffer, "the link between head and agent");
}

void PipeStream::write(std::string_view bytes) {
  write_all(output_, bytes, "the link between head and agent");
}

bool PipeStream::wait_for_input(std::chrono::milliseconds patience) {
  pollfd input{input_, POLLIN};
  return ::poll(&input, 1, static_cast<int>(patience.count())) > 0;
}

void Messages::send(const Json& message) { stream_.write(dump(message) + "\n"); }

bool Messages::fill() {
  if (unread_.empty()) {
    buffer_.resize(128UL << 10);
    unread_ = {buffer_.data(), stream_.read(buffer_)};
  }
  return !unread_.empty();
}

std::optional<std::string> Messages::receive_line() {
  constexpr std::size_t kMaxLineBytes = 64UL << 20;
  std::string line;
  while (fill()) {
    const std::size_t end = unread_.find('\n');
    line += unread_.substr(0, end);
    if (end != std::string_view::npos) {
      unread_.remove_prefix(end + 1);
      return line;
    }
    unread_ = {};
    if (line.size() > kMaxLineBytes) {
      throw Error{Code::AgentFailed, "a message between head and agent exceeds 64 MiB",
                  "check that the login shell's start-up files do not print without end"};
    }
  }
  return {};
}

void Messages::receive_bytes(std::uint64_t size_bytes, const ByteSink& sink) {
  while (size_bytes > 0) {
    if (!fill()) {
      throw Error{Code::AgentFailed, "the connection ended in the middle of a file",
                  "run the same command again"};
    }
    const std::string_view part = unread_.substr(0, size_bytes);
    unread_.remove_prefix(part.size());
    size_bytes -= part.size();
    sink(part);
  }
}

}  // namespace airgap
