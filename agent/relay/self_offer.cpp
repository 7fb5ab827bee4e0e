#include "agent/relay/self_offer.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "core/files.hpp"

namespace airgap {
namespace {

// The script that starts a new agent leaves the packed agent open as descriptor 4.
constexpr const char* kPackedSelf = "/proc/self/fd/4";

}  // namespace

SelfOffer::SelfOffer(const Endpoint& endpoint)
    : packed_(read_file(kPackedSelf)),
      listener_(listen_on(endpoint)),
      server_([this](const std::stop_token& stop) { serve(stop); }) {}

SelfOffer::~SelfOffer() {
  server_.request_stop();
  ::shutdown(listener_.get(), SHUT_RDWR);  // Ends the wait for a connection.
}

void SelfOffer::serve(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    pollfd waiting{listener_.get(), POLLIN};
    ::poll(&waiting, 1, -1);
    const Fd peer{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!peer) continue;
    set_socket_timeout(peer.get(), std::chrono::seconds{3});
    send_all(peer.get(), packed_);
  }
}

}  // namespace airgap
