#include "node-setup/link/agent_link.hpp"

#include <fmt/format.h>

#include "core/interrupt.hpp"

namespace airgap {

std::string AgentLink::fetch(const LendBytes& request) try {
  begin(request);
  std::string bytes;
  for (Json line; !line.contains("result"); line = receive()) {
    if (const auto raw = decode<RawBytes>(line))
      messages_.receive_bytes(raw->size_bytes, [&](std::string_view more) { bytes += more; });
  }
  if (bytes.size() != request.size_bytes)
    give_up({Code::AgentFailed, "it lent a part of another size", "run the same command again"});
  return bytes;
} catch (const Json::exception& nonsense) {
  give_up_on(nonsense);
}

void AgentLink::tell(const Json& line) {
  if (given_up_) throw Error{*given_up_};  // A late reply would be mistaken for the next one.
  send(dump(line) + "\n");
}

void AgentLink::send(std::string_view bytes) try {
  messages_.send_bytes(bytes);
} catch (const Error& error) {
  // An agent that fails stops reading, and its own error says more than a broken pipe.
  if (error.code != Code::Interrupted) await_result();
  throw;
}

std::optional<CopyProgress> AgentLink::next_progress(std::chrono::milliseconds patience) try {
  if (!messages_.wait_for_input(patience)) return {};
  return decode<CopyProgress>(receive());
} catch (const Json::exception& nonsense) {
  give_up_on(nonsense);
}

Json AgentLink::await_result() {
  for (;;) {
    if (Json line = receive(); line.contains("result")) return std::move(line["result"]);
  }
}

Json AgentLink::receive() {
  const auto text = messages_.receive_line();
  if (!text) {
    const std::string said = complaint();
    give_up({Code::AgentFailed,
             "the agent ended without an answer" + (said.empty() ? "" : ":\n" + said),
             "run the same command again; it first undoes what was cut short"});
  }
  Json line = Json::parse(*text, nullptr, false);
  // Any other text is from a program that the login has left running.
  if (line.is_object()) heard_ = program_->now();
  require_sign_of_life();
  if (line.contains("error")) give_up(error_from_json(line["error"]));
  if (const auto doing = decode<Doing>(line); doing && !doing->text.empty()) on_step(doing->text);
  return line;
}

bool AgentLink::wait_for_input(std::chrono::milliseconds patience) {
  if (program_->wait_for_input(patience)) return true;
  require_sign_of_life();
  return false;
}

std::size_t AgentLink::read(std::span<char> buffer) {
  while (longest_silence_ && !wait_for_input(std::chrono::milliseconds{100})) {
    throw_if_interrupted();
  }
  return program_->read(buffer);
}

void AgentLink::require_sign_of_life() {
  if (!longest_silence_ || program_->now() - heard_ <= *longest_silence_) return;
  program_->abandon();
  give_up({Code::Unreachable, fmt::format("it fell silent for {} s", longest_silence_->count()),
           "check that machine, then run the same command again"});
}

void AgentLink::give_up(Error error) {
  given_up_ = std::move(error);
  throw Error{*given_up_};
}

void AgentLink::give_up_on(const Json::exception& nonsense) {
  give_up({Code::AgentFailed, fmt::format("the agent's answer makes no sense: {}", nonsense.what()),
           "check that machine's memory, then run the same command again"});
}

}  // namespace airgap
