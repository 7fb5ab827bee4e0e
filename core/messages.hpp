#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "core/fd.hpp"

namespace airgap {

// The bytes between head and agent: an SSH channel, or pipes.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual std::size_t read(std::span<char> buffer) = 0;  // 0 at the end.
  virtual void write(std::string_view bytes) = 0;
  // Whether a read would return at once. It may give up early.
  virtual bool wait_for_input(std::chrono::milliseconds patience) = 0;
};

class PipeStream : public Stream {
 public:
  PipeStream(int input, int output) : input_(input), output_(output) {}
  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view bytes) override;
  bool wait_for_input(std::chrono::milliseconds patience) override;
  void end_after_silence(std::chrono::milliseconds limit) {
    silence_ms_ = static_cast<int>(limit.count());
  }

 private:
  int input_, output_;
  int silence_ms_ = -1;
};

// One JSON object a line. A message that names a size is followed by that many raw bytes.
class Messages {
 public:
  explicit Messages(Stream& stream) : stream_(stream) {}

  void send(const nlohmann::json& message);
  void send_bytes(std::string_view bytes) { stream_.write(bytes); }

  bool wait_for_input(std::chrono::milliseconds patience) {
    return !unread_.empty() || stream_.wait_for_input(patience);
  }
  std::optional<std::string> receive_line();  // nullopt at the end.
  void receive_bytes(std::uint64_t size_bytes, const ByteSink& sink);

 private:
  bool fill();

  Stream& stream_;
  std::string buffer_;
  std::string_view unread_;
};

}  // namespace airgap
