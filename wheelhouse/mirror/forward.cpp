#include "wheelhouse/mirror/forward.hpp"

#include <fmt/format.h>

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

constexpr std::chrono::seconds kConnectTimeout{10};
constexpr std::chrono::seconds kSilenceTimeout{120};
constexpr std::size_t kMaxHeadBytes = 65536;

std::string upstream_request(const Url& proxy, const Url& url, const HttpRequest& request) {
  std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n",
                                 request.method, url.public_text(), url.authority());
  for (const char* name : {"range", "if-range", "if-modified-since", "user-agent"}) {
    if (const std::string value = request.header(name); !value.empty()) {
      text += fmt::format("{}: {}\r\n", name, value);
    }
  }
  if (!proxy.userinfo.empty()) {
    text +=
        fmt::format("Proxy-Authorization: Basic {}\r\n", to_base64(percent_decode(proxy.userinfo)));
  }
  return text + "\r\n";
}

// The client must learn that this connection ends, or it would wait for its pipelined requests.
std::string with_connection_closed(std::string_view head) {
  std::string text;
  for (const auto& line : lines_of(head)) {
    const std::string name = lower(line.substr(0, line.find(':')));
    if (name != "connection" && name != "proxy-connection" && name != "keep-alive") {
      text += std::string{trim(line)} + "\r\n";
    }
  }
  return text + "Connection: close";
}

}  // namespace

HttpReply forward_through(const Url& proxy, const Url& url, const HttpRequest& request) {
  const auto bad_gateway = [](const std::string& why) {
    return HttpReply{.status = 502,
                     .text = "not in the bundle, and the proxy failed: " + why + "\n"};
  };
  std::shared_ptr<Fd> upstream;
  try {
    upstream = std::make_shared<Fd>(
        connect_to({proxy.host, proxy.port_or_default()}, Protocol::Tcp, kConnectTimeout));
  } catch (const Error& error) {
    return bad_gateway(error.cause);
  }
  set_socket_timeout(upstream->get(), kSilenceTimeout);
  send_all(upstream->get(), upstream_request(proxy, url, request));

  std::string start;
  for (std::array<char, 4096> buffer{}; !contains(start, "\r\n\r\n");) {
    const std::string_view more = receive_some(upstream->get(), buffer);
    if (more.empty() || start.size() > kMaxHeadBytes) return bad_gateway("it sent no reply");
    start += more;
  }
  const std::size_t head_end = start.find("\r\n\r\n");
  start = with_connection_closed(start.substr(0, head_end)) + start.substr(head_end);

  return {.take_over = [upstream, start](int socket) {
    std::vector<char> buffer(65536);
    std::string_view bytes = start;
    while (!bytes.empty() && send_all(socket, bytes)) bytes = receive_some(upstream->get(), buffer);
  }};
}

}  // namespace airgap
