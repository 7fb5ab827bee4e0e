#pragma once

#include <memory>

#include "node-setup/ssh_session.hpp"

namespace airgap {

// The head's end of a conversation with one agent.
class AgentLink {
 public:
  explicit AgentLink(std::unique_ptr<RemoteProgram> program)
      : program_(std::move(program)), messages_(*program_) {}

  // `payload` writes the raw bytes that follow the request. Returns the agent's result, or throws
  // the agent's error.
  nlohmann::json ask(const nlohmann::json& request,
                     const std::function<void(const ByteSink&)>& payload = {});

  // Told of each long step that the agent begins.
  std::function<void(std::string_view)> on_step = [](std::string_view) {};

  // For the shell that runs before the agent does.
  Messages& messages() { return messages_; }
  std::string complaint() { return program_->complaint(); }

 private:
  nlohmann::json await_result();

  std::unique_ptr<RemoteProgram> program_;
  Messages messages_;
};

}  // namespace airgap
