#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include "core/json.hpp"
#include "wheelhouse/relay/peer.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

constexpr auto kPeerConnectTimeout = 1500ms;  // Outlasts one lost SYN.
constexpr std::size_t kMaxGreetingBytes = 1024;
// Waking for each packet costs processor time, and waiting long adds up along the chain.
constexpr int kGatherBytes = 128 << 10;
constexpr int kGatherMs = 8;

// One connection to a parent. It has no time limit: the head judges whether a parent stalls, as
// only it knows whether that parent has anything to send.
class ParentLink {
 public:
  ParentLink(Fd socket, std::stop_token stop)
      : socket_(std::move(socket)), stop_(std::move(stop)) {}

  bool greet(const std::string& token) {
    const std::string request = fmt::format(
        "GET / HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: {}\r\n"
        "Authorization: Bearer {}\r\n\r\n",
        kRelayProtocol, token);
    if (!send_all(socket_.get(), request)) return false;
    std::string reply;
    while (!reply.ends_with("\r\n\r\n")) {
      const std::string_view more = take(1);
      if (more.empty() || reply.size() > kMaxGreetingBytes) return false;
      reply += more;
    }
    return reply.starts_with("HTTP/1.1 101 ");
  }

  bool ask_for(const std::vector<CargoPlace>& needs, bool first_checked) {
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVLOWAT, &kGatherBytes, sizeof kGatherBytes);
    return send_all(
        socket_.get(),
        dump({{"needs", needs_to_json(needs)}, {"first_checked", first_checked}}) + "\n");
  }

  // Empty at a break, or when stopped.
  std::string_view take(std::uint64_t most_bytes) {
    while (unread_.empty() && !stop_.stop_requested()) {
      pollfd input{socket_.get(), POLLIN};
      ::poll(&input, 1, kGatherMs);
      const ssize_t count = ::recv(socket_.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
      if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) break;
      if (count > 0) unread_ = {buffer_.data(), static_cast<std::size_t>(count)};
    }
    const std::string_view part = unread_.substr(0, most_bytes);
    unread_.remove_prefix(part.size());
    return part;
  }

 private:
  Fd socket_;
  std::stop_token stop_;
  std::vector<char> buffer_ = std::vector<char>(256UL << 10);
  std::string_view unread_;
};

// `withdrawn` is the last blob that this parent reported as wrong after sending it.
RelayFault take_needs(Intake& intake, ParentLink& link, std::optional<std::size_t>& withdrawn) {
  const std::vector<CargoPlace> needs = intake.needs();
  if (!link.ask_for(needs, intake.receipt().wants_checked)) return RelayFault::Broken;
  for (const CargoPlace& need : needs) {
    BlobState state = BlobState::Growing;
    for (std::uint64_t left = intake.cargo()[need.index].size_bytes - need.offset; left > 0;) {
      const std::string_view bytes = link.take(left);
      if (bytes.empty()) return RelayFault::Broken;
      left -= bytes.size();
      state = intake.add(bytes);
    }
    const std::string_view verdict = link.take(1);
    if (state == BlobState::Checked) continue;
    // The parent is fetching this blob again. Stream it unchecked once more, so that each node down
    // the chain need not wait for the whole blob.
    if (verdict.starts_with(kCopyWithdrawn) && std::exchange(withdrawn, need.index) != need.index)
      return RelayFault::BadStart;
    intake.insist_on_checked();
    if (verdict.empty()) return RelayFault::Broken;
    const bool vouched = verdict.starts_with(kCopyChecked);
    return need.offset == 0 && vouched ? RelayFault::WrongBytes : RelayFault::BadStart;
  }
  return RelayFault::None;
}

}  // namespace

RelayFault pull_from_peer(Intake& intake, const Endpoint& parent, const std::string& token,
                          const std::stop_token& stop) {
  std::optional<std::size_t> withdrawn;
  RelayFault fault = RelayFault::BadStart;
  while (fault == RelayFault::BadStart) {
    Fd socket;
    try {
      socket = connect_to(parent, Protocol::Tcp, kPeerConnectTimeout);
    } catch (const Error&) {
      return RelayFault::Unreachable;
    }
    set_socket_timeout(socket.get(), 10s);
    ParentLink link{std::move(socket), stop};
    fault = link.greet(token) ? take_needs(intake, link, withdrawn) : RelayFault::Unreachable;
  }
  return stop.stop_requested() ? RelayFault::None : fault;
}

}  // namespace airgap
