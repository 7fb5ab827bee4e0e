#pragma once

#include <memory>

#include "node-setup/link/remote_program.hpp"
#include "protocol/requests.hpp"

namespace airgap {

// The head's end of a conversation with one agent. Its methods throw the agent's error, and give
// the agent up when it is silent for longer than the request allows.
class AgentLink : Stream {
 public:
  explicit AgentLink(std::unique_ptr<RemoteProgram> program) : program_(std::move(program)) {}

  // `payload` follows the request as raw bytes.
  template <AgentRequest Request>
  typename Request::Reply ask(const Request& request, std::string_view payload = {}) try {
    begin(request);
    send(payload);
    return await_result().get<typename Request::Reply>();
  } catch (const Json::exception& nonsense) {
    give_up_on(nonsense);
  }
  std::string fetch(const LendBytes& request);

  // For a request during which both ends send messages.
  template <typename Message>
  void begin(const Message& message) {
    longest_silence_ = Message::kLongestSilence;
    heard_ = program_->now();
    tell(encode(message));
  }
  void tell(const Json& line);
  void send(std::string_view bytes);
  std::optional<CopyProgress> next_progress(std::chrono::milliseconds patience);
  Json await_result();

  // Told of each long step that the agent begins.
  std::function<void(std::string_view)> on_step = [](std::string_view) {};

  // For the shell that runs before the agent does.
  Messages& messages() { return messages_; }
  std::string complaint() { return program_->complaint(); }

 private:
  std::size_t read(std::span<char> buffer) override;
  void write(std::string_view bytes) override { program_->write(bytes); }
  bool wait_for_input(std::chrono::milliseconds patience) override;

  Json receive();
  void require_sign_of_life();
  [[noreturn]] void give_up(Error error);
  [[noreturn]] void give_up_on(const Json::exception& nonsense);

  std::unique_ptr<RemoteProgram> program_;
  Messages messages_{*this};
  std::optional<std::chrono::seconds> longest_silence_;  // Absent before the first request.
  std::chrono::steady_clock::time_point heard_;
  std::optional<Error> given_up_;
};

}  // namespace airgap
