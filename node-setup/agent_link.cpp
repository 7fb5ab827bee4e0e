#include "node-setup/agent_link.hpp"

#include "core/json.hpp"

namespace airgap {

Json AgentLink::ask(const Json& request, const std::function<void(const ByteSink&)>& payload) {
  const auto send = [&](std::string_view bytes) {
    try {
      messages_.send_bytes(bytes);
    } catch (const Error& error) {
      // An agent that fails stops reading, and its own error says more than a broken pipe.
      if (error.code != Code::Interrupted) await_result();
      throw;
    }
  };
  send(dump(request) + "\n");
  if (payload) payload(send);
  return await_result();
}

Json AgentLink::await_result() {
  while (const auto line = messages_.receive_line()) {
    Json message = Json::parse(*line, nullptr, false);
    if (message.contains("result")) return std::move(message["result"]);
    if (message.contains("error")) throw error_from_json(message["error"]);
    if (message.contains("doing")) on_step(message["doing"].get<std::string>());
  }
  const std::string said = complaint();
  throw Error{Code::AgentFailed,
              "the agent ended without an answer" + (said.empty() ? "" : ":\n" + said),
              "run the same command again; it first undoes what was cut short"};
}

}  // namespace airgap
