#include "wheelhouse/mirror/forward.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

constexpr std::chrono::seconds kConnectTimeout{10};
constexpr std::chrono::seconds kSilenceTimeout{120};
constexpr std::size_t kMaxHeadBytes = 65536;

std::string upstream_request(const Url& url, const HttpRequest& request) {
  std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n",
                                 request.method, url.public_text(), url.authority());
  for (const char* name : {"range", "if-range", "if-modified-since", "user-agent"}) {
    if (const std::string value = request.header(name); !value.empty()) {
      text += fmt::format("{}: {}\r\n", name, value);
    }
  }
  return text;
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

struct ProxyAnswer {
  std::shared_ptr<Fd> socket;
  std::string start;  // The reply's head, and any bytes that came with it.
};

// `head` lacks the proxy's login and the final empty line. Throws Code::Unreachable.
ProxyAnswer ask_proxy(const Url& proxy, std::string head) {
  if (!proxy.userinfo.empty()) {
    head +=
        fmt::format("Proxy-Authorization: Basic {}\r\n", to_base64(percent_decode(proxy.userinfo)));
  }
  ProxyAnswer answer{std::make_shared<Fd>(
      connect_to({proxy.host, proxy.port_or_default()}, Protocol::Tcp, kConnectTimeout))};
  set_socket_timeout(answer.socket->get(), kSilenceTimeout);
  send_all(answer.socket->get(), head + "\r\n");
  for (std::array<char, 4096> buffer{}; !contains(answer.start, "\r\n\r\n");) {
    const std::string_view more = receive_some(answer.socket->get(), buffer);
    if (more.empty() || answer.start.size() > kMaxHeadBytes)
      throw Error{Code::Unreachable, "it sent no reply", ""};
    answer.start += more;
  }
  return answer;
}

HttpReply bad_gateway(const std::string& why) {
  return {.status = 502, .text = "not in the bundle, and the proxy failed: " + why + "\n"};
}

// Until either side ends, or both are silent for an hour.
void pass_both_ways(int one, int other) {
  constexpr int kIdleMilliseconds = 3600 * 1000;
  std::vector<char> buffer(65536);
  std::array<pollfd, 2> ends{{{one, POLLIN}, {other, POLLIN}}};
  while (TEMP_FAILURE_RETRY(::poll(ends.data(), ends.size(), kIdleMilliseconds)) > 0) {
    for (const pollfd& end : ends) {
      if (end.revents == 0) continue;
      const std::string_view bytes = receive_some(end.fd, buffer);
      if (bytes.empty() || !send_all(end.fd == one ? other : one, bytes)) return;
    }
  }
}

}  // namespace

HttpReply tunnel_through(const Url& proxy, const std::string& authority) try {
  const ProxyAnswer answer =
      ask_proxy(proxy, fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", authority));
  const std::string status = answer.start.substr(0, answer.start.find('\r'));
  if (!contains(status, " 200")) return bad_gateway("it answered " + status);
  return {.take_over = [answer](int socket) {
    if (send_all(socket, answer.start)) pass_both_ways(socket, answer.socket->get());
  }};
} catch (const Error& error) {
  return bad_gateway(error.cause);
}

HttpReply forward_through(const Url& proxy, const Url& url, const HttpRequest& request) try {
  const ProxyAnswer answer = ask_proxy(proxy, upstream_request(url, request));
  const std::size_t head_end = answer.start.find("\r\n\r\n");
  const std::string start =
      with_connection_closed(answer.start.substr(0, head_end)) + answer.start.substr(head_end);
  return {.take_over = [upstream = answer.socket, start](int socket) {
    std::vector<char> buffer(65536);
    std::string_view bytes = start;
    while (!bytes.empty() && send_all(socket, bytes)) bytes = receive_some(upstream->get(), buffer);
  }};
} catch (const Error& error) {
  return bad_gateway(error.cause);
}

}  // namespace airgap
