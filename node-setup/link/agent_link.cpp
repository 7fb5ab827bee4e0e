#include "node-setup/link/agent_link.hpp"

#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "core/json.hpp"

namespace airgap {

Json AgentLink::ask(const Json& request) {
  tell(request);
  return await_result();
}

Json AgentLink::ask_within(std::chrono::seconds patience, const Json& request,
                           std::string_view payload) {
  tell(request);
  send(payload);
  for (;;) {
    await_message(patience);
    if (Json message = receive(); message.contains("result")) return std::move(message["result"]);
  }
}

void AgentLink::await_message(std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!messages_.wait_for_input(std::chrono::milliseconds{100})) {
    throw_if_interrupted();
    if (std::chrono::steady_clock::now() < deadline) continue;
    given_up_ = Error{Code::Unreachable, fmt::format("it fell silent for {} s", patience.count()),
                      "check that machine, then run the same command again"};
    throw Error{*given_up_};
  }
}

std::string AgentLink::fetch(const Json& request) {
  tell(request);
  await_message(kLongestNodeSilence);
  std::string bytes;
  messages_.receive_bytes(receive().at("bytes"), [&](std::string_view more) { bytes += more; });
  await_result();
  return bytes;
}

void AgentLink::tell(const Json& message) {
  if (given_up_) throw Error{*given_up_};  // A late answer would pass for the next one.
  send(dump(message) + "\n");
}

void AgentLink::send(std::string_view bytes) try {
  messages_.send_bytes(bytes);
} catch (const Error& error) {
  // An agent that fails stops reading, and its own error says more than a broken pipe.
  if (error.code != Code::Interrupted) await_result();
  throw;
}

std::optional<Json> AgentLink::next_message(std::chrono::milliseconds patience) {
  if (!messages_.wait_for_input(patience)) return {};
  return std::optional<Json>{std::in_place, receive()};
}

Json AgentLink::receive() {
  const auto line = messages_.receive_line();
  if (!line) {
    const std::string said = complaint();
    throw Error{Code::AgentFailed,
                "the agent ended without an answer" + (said.empty() ? "" : ":\n" + said),
                "run the same command again; it first undoes what was cut short"};
  }
  Json message = Json::parse(*line, nullptr, false);
  if (message.contains("error")) throw error_from_json(message["error"]);
  if (message.contains("doing")) on_step(message["doing"].get<std::string>());
  return message;
}

Json AgentLink::await_result() {
  for (;;) {
    if (Json message = receive(); message.contains("result")) return std::move(message["result"]);
  }
}

}  // namespace airgap
