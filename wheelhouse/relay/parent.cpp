#include <fmt/format.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "core/json.hpp"
#include "core/messages.hpp"
#include "wheelhouse/relay/peer.hpp"

namespace airgap {
namespace {

constexpr std::chrono::milliseconds kHangUpCheck{100};

bool child_has_left(int socket) {
  pollfd child{socket, POLLRDHUP};
  return ::poll(&child, 1, 0) > 0;
}

bool relay_blob(Intake& intake, int socket, CargoPlace need, bool only_checked) {
  std::shared_ptr<const Intake::Copy> copy;
  while ((copy = intake.wait_for(need.index, only_checked, kHangUpCheck)) == nullptr) {
    if (child_has_left(socket)) return false;
  }
  for (auto sent = static_cast<off_t>(need.offset);;) {
    const auto offset = static_cast<std::uint64_t>(sent);
    const auto [size_bytes, state] = intake.wait_beyond(*copy, offset, kHangUpCheck);
    if (size_bytes > offset) {
      const int file = copy->file.get();
      if (TEMP_FAILURE_RETRY(::sendfile(socket, file, &sent, size_bytes - offset)) <= 0)
        return false;
    } else if (state != BlobState::Growing) {
      return send_all(socket, {state == BlobState::Checked ? &kCopyChecked : &kCopyWithdrawn, 1});
    } else if (child_has_left(socket)) {
      return false;
    }
  }
}

void serve_child(Intake& intake, int socket) try {
  PipeStream stream{socket, socket};
  stream.end_after_silence(std::chrono::seconds{30});
  Messages messages{stream};
  messages.send_bytes(
      fmt::format("HTTP/1.1 101 Switching Protocols\r\nUpgrade: {}\r\n\r\n", kRelayProtocol));
  const Json request = Json::parse(messages.receive_line().value_or(""));
  bool only_checked = request.at("first_checked");
  for (const CargoPlace& need : needs_from_json(request.at("needs"), intake.cargo().size())) {
    if (need.offset >= intake.cargo().at(need.index).size_bytes) return;
    if (!relay_blob(intake, socket, need, std::exchange(only_checked, false))) return;
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the child reports the break.
}

}  // namespace

std::unique_ptr<HttpServer> serve_relay(Intake& intake, const Endpoint& endpoint,
                                        const std::string& token) {
  // Hashes are compared, so that the time of a refusal says nothing of the token.
  const auto answer = [&intake, key = Digest::of("Bearer " + token)](const HttpRequest& request) {
    if (Digest::of(request.header("authorization")) != key ||
        request.header("upgrade") != kRelayProtocol) {
      return HttpReply{.status = 403, .text = "only for the nodes of this 'node setup'\n"};
    }
    return HttpReply{.take_over = [&intake](int socket) { serve_child(intake, socket); }};
  };
  return std::make_unique<HttpServer>(std::vector{endpoint}, answer);
}

}  // namespace airgap
