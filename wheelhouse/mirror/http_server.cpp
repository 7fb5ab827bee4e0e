#include "wheelhouse/mirror/http_server.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <csignal>

#include "core/log.hpp"
#include "core/text.hpp"

namespace airgap {
namespace {

namespace http = boost::beast::http;
using Parser = http::request_parser<http::empty_body>;

constexpr std::uint32_t kMaxRequestBytes = 16384;
constexpr std::chrono::seconds kIdleTimeout{60};

enum class Arrival : std::uint8_t { Request, Garbage, Nothing };

// `pending` keeps what a pipelining client, such as apt, sent ahead.
Arrival read_request(int socket, std::string& pending, Parser& parser) {
  parser.header_limit(kMaxRequestBytes);
  for (std::array<char, 4096> buffer{};;) {
    if (!pending.empty()) {
      boost::beast::error_code error;
      pending.erase(0, parser.put(boost::asio::buffer(pending), error));
      if (parser.is_header_done()) return Arrival::Request;
      if (error && error != http::error::need_more) return Arrival::Garbage;
    }
    const std::string_view more = receive_some(socket, buffer);
    if (more.empty()) return Arrival::Nothing;
    pending += more;
  }
}

HttpRequest request_from(const Parser& parser) {
  const auto& message = parser.get();
  HttpRequest request{std::string{message.method_string()}, std::string{message.target()}};
  for (const auto& field : message) {
    request.headers[lower(std::string{field.name_string()})] = std::string{field.value()};
  }
  return request;
}

bool send_blob(int socket, const OpenBlob& blob) {
  for (std::uint64_t sent = 0; sent < blob.size_bytes;) {
    auto [fd, offset, size_bytes] = blob.stretch_at(sent);
    const ssize_t count = TEMP_FAILURE_RETRY(::sendfile(socket, fd, &offset, size_bytes));
    if (count <= 0) return false;
    sent += static_cast<std::uint64_t>(count);
  }
  return true;
}

struct Framing {
  bool with_body = true;
  bool keep_alive = false;
};

bool send_reply(int socket, const HttpReply& reply, Framing framing) {
  std::string bytes = fmt::format(
      "HTTP/1.1 {} {}\r\nConnection: {}\r\n", reply.status,
      std::string{http::obsolete_reason(http::int_to_status(static_cast<unsigned>(reply.status)))},
      framing.keep_alive ? "keep-alive" : "close");
  const std::uint64_t size_bytes = reply.blob ? reply.blob->size_bytes : reply.text.size();
  if (reply.status != 304) bytes += fmt::format("Content-Length: {}\r\n", size_bytes);
  for (const auto& [name, value] : reply.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  bytes += "\r\n";
  if (!framing.with_body || size_bytes == 0) return send_all(socket, bytes);
  if (!reply.blob) return send_all(socket, bytes + reply.text);
  return send_all(socket, bytes, MSG_MORE) && send_blob(socket, *reply.blob);
}

void converse(int socket, const HttpServer::Handler& handler) {
  set_socket_timeout(socket, kIdleTimeout);
  for (std::string pending;;) {
    Parser parser;
    const Arrival arrival = read_request(socket, pending, parser);
    if (arrival == Arrival::Garbage) {
      send_reply(socket, {.status = 400, .text = "not an HTTP request of at most 16 KiB\n"}, {});
    }
    if (arrival != Arrival::Request) return;

    const HttpRequest request = request_from(parser);
    const HttpReply reply = handler(request);
    if (reply.take_over) {
      reply.take_over(socket);
      return;
    }
    // An unread body would be taken for the next request.
    const Framing framing{.with_body = request.method != "HEAD",
                          .keep_alive = parser.is_done() && parser.keep_alive()};
    if (!send_reply(socket, reply, framing) || !framing.keep_alive) return;
  }
}

}  // namespace

std::string HttpRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpServer::HttpServer(const std::vector<Endpoint>& endpoints, Handler handler, Admits admits)
    : handler_(std::move(handler)), admits_(std::move(admits)) {
  std::signal(SIGPIPE, SIG_IGN);  // sendfile has no MSG_NOSIGNAL.
  for (const auto& address : endpoints) listeners_.push_back(listen_on(address));
  acceptor_ = std::jthread{[this](const std::stop_token& stop) { accept_until(stop); }};
}

HttpServer::~HttpServer() {
  acceptor_.request_stop();
  for (const auto& listener : listeners_) ::shutdown(listener.get(), SHUT_RDWR);
  acceptor_.join();
  std::unique_lock lock{mutex_};
  for (const auto& [socket, peer] : connections_) ::shutdown(socket, SHUT_RDWR);
  connection_ended_.wait(lock, [&] { return connections_.empty(); });
}

void HttpServer::accept_until(const std::stop_token& stop) {
  std::vector<pollfd> waiting;
  waiting.reserve(listeners_.size());
  for (const auto& listener : listeners_) waiting.push_back({listener.get(), POLLIN});
  while (!stop.stop_requested()) {
    if (::poll(waiting.data(), waiting.size(), -1) <= 0) continue;
    for (const pollfd& listener : waiting) {
      if (listener.revents == 0) continue;
      if (Fd socket{::accept4(listener.fd, nullptr, nullptr, SOCK_CLOEXEC)}) {
        const std::string peer = peer_endpoint(socket.get()).host;
        if (!admits_ || admits_(socket.get())) start_connection(std::move(socket), peer);
      } else if (errno == EMFILE || errno == ENFILE) {
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
      }
    }
  }
}

bool HttpServer::make_room_for(const std::string& peer) {
  if (connections_.size() < kMaxConnections) return true;
  std::map<std::string_view, std::size_t> counts{{peer, 0}};
  for (const auto& [socket, holder] : connections_) ++counts[holder];
  const std::size_t own = counts[peer];
  counts.erase("");
  const auto greediest =
      std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  if (greediest == counts.end() || greediest->second <= own + 1) return false;
  const auto ended = std::ranges::find_if(
      connections_, [&](const auto& one) { return one.second == greediest->first; });
  ::shutdown(ended->first, SHUT_RDWR);
  ended->second.clear();
  return true;
}

void HttpServer::start_connection(Fd socket, const std::string& peer) {
  const std::scoped_lock lock{mutex_};
  const int number = socket.get();
  if (!make_room_for(peer)) {
    send_reply(number, {.status = 503, .text = "too many connections\n"}, {});
    return;
  }
  try {
    std::thread{[this, owned = std::move(socket)] {
      try {
        converse(owned.get(), handler_);
      } catch (const std::exception& error) {
        log_warning(fmt::format("dropped a connection: {}", error.what()));
      }
      const std::scoped_lock ending{mutex_};
      connections_.erase(owned.get());
      connection_ended_.notify_all();
    }}.detach();
    connections_.emplace(number, peer);
  } catch (const std::system_error& error) {
    log_warning(fmt::format("refused a connection: {}", error.what()));
  }
}

}  // namespace airgap
