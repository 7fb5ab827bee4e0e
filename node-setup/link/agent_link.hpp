#pragma once

#include <memory>

#include "node-setup/ssh/session.hpp"

namespace airgap {

inline constexpr std::chrono::seconds kLongestNodeSilence{60};
// For work such as a simulation by apt, or hashing a large file.
inline constexpr std::chrono::seconds kLongestNodeWork{900};

// The head's end of a conversation with one agent.
class AgentLink {
 public:
  explicit AgentLink(std::unique_ptr<RemoteProgram> program)
      : program_(std::move(program)), messages_(*program_) {}

  // Returns the agent's result. This and all that follow throw the agent's error.
  nlohmann::json ask(const nlohmann::json& request);
  // For a request that other nodes wait for. An agent that is silent for longer is given up.
  // `payload` follows the request as raw bytes.
  nlohmann::json ask_within(std::chrono::seconds patience, const nlohmann::json& request,
                            std::string_view payload = {});
  // For a request that is answered with raw bytes.
  std::string fetch(const nlohmann::json& request);

  // For a request during which both ends speak.
  void tell(const nlohmann::json& message);
  void send(std::string_view bytes);
  std::optional<nlohmann::json> next_message(std::chrono::milliseconds patience);

  // Told of each long step that the agent begins.
  std::function<void(std::string_view)> on_step = [](std::string_view) {};

  // For the shell that runs before the agent does.
  Messages& messages() { return messages_; }
  std::string complaint() { return program_->complaint(); }

 private:
  nlohmann::json receive();
  nlohmann::json await_result();
  void await_message(std::chrono::seconds patience);

  std::unique_ptr<RemoteProgram> program_;
  Messages messages_;
  std::optional<Error> given_up_;
};

}  // namespace airgap
