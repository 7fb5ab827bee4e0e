#pragma once

#include <chrono>

#include "core/json.hpp"
#include "core/socket.hpp"

// Head and agent exchange one JSON object a line. The head sends {NAME: FIELDS}. The agent answers
// with any number of Doing, and then one {"result": REPLY} or {"error": ERROR}.
// Both ends are always the same build, so all of this may change in any release.

#define AIRGAP_WIRE_FIELDS(...) AIRGAP_JSON_EVERY_FIELD(inline, __VA_ARGS__)

namespace airgap {

// The head gives a node up when its agent is silent for longer than the request allows.
inline constexpr std::chrono::seconds kQuickAnswer{60};
// For work such as a simulation by apt. Longer work must report progress.
inline constexpr std::chrono::seconds kSlowAnswer{900};
// The agent ends an installer that does nothing for this long, and undoes the setup.
inline constexpr std::chrono::seconds kLongestStall{600};
// An agent that holds its machine's lock exits after this long without a message from the head.
inline constexpr std::chrono::minutes kLongestHeadSilence{3};

struct NoFields {};
inline void to_json(Json& json, const NoFields& /*none*/) { json = nullptr; }
inline void from_json(const Json& json, NoFields& /*none*/) { json.get<std::nullptr_t>(); }

AIRGAP_WIRE_FIELDS(Endpoint, host, port)

template <typename Message>
Json encode(const Message& message) {
  return Json::object({{Message::kName, message}});
}

// Absent when the line is another message.
template <typename Message>
std::optional<Message> decode(const Json& line) {
  const auto fields = line.find(Message::kName);
  if (fields == line.end()) return {};
  return fields->template get<Message>();
}

// The agent has begun a long step. With no text, the step is making progress.
struct Doing {
  static constexpr const char* kName = "doing";
  std::string text;
};
AIRGAP_WIRE_FIELDS(Doing, text)

// That many raw bytes follow.
struct RawBytes {
  static constexpr const char* kName = "raw-bytes";
  std::uint64_t size_bytes = 0;
};
AIRGAP_WIRE_FIELDS(RawBytes, size_bytes)

}  // namespace airgap
