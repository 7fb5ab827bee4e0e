#include "wheelhouse/mirror/http_server.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/endian/conversion.hpp>
#include <csignal>

#include "core/error.hpp"
#include "core/gzip.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

namespace http = boost::beast::http;
using Parser = http::request_parser<http::string_body>;

constexpr std::uint32_t kMaxRequestBytes = 16384;
constexpr std::uint32_t kMaxBodyBytes = 1 << 20;
constexpr std::chrono::seconds kIdleTimeout{60};

enum class Arrival : std::uint8_t { Request, Garbage, Nothing };

// One client's connection, which a CONNECT may turn to TLS. Sending is false once the client is
// gone.
struct HttpChannel {
  std::string_view receive(std::span<char> buffer) {
    return tls ? tls->receive_some(buffer) : receive_some(socket, buffer);
  }
  bool send(std::string_view bytes, int flags = 0) {
    return tls ? tls->send_all(bytes) : send_all(socket, bytes, flags);
  }

  int socket;
  std::optional<TlsStream> tls;
  std::string pending;  // What a pipelining client, such as apt, sent ahead.
};

Arrival read_until(bool (Parser::*is_read)() const, HttpChannel& channel, Parser& parser) {
  std::string& pending = channel.pending;
  for (std::array<char, 4096> buffer{}; !(parser.*is_read)();) {
    boost::beast::error_code error;
    const std::size_t taken = pending.empty() ? 0 : parser.put(boost::asio::buffer(pending), error);
    pending.erase(0, taken);
    if (error && error != http::error::need_more && !(parser.*is_read)()) return Arrival::Garbage;
    if (taken > 0) continue;
    const std::string_view more = channel.receive(buffer);
    if (more.empty()) return Arrival::Nothing;
    pending += more;
  }
  return Arrival::Request;
}

std::optional<std::string> read_body(HttpChannel& channel, Parser& parser) try {
  // The parser has refused a larger one with its head already, and must not be fed again.
  if (parser.content_length().value_or(0) > kMaxBodyBytes ||
      read_until(&Parser::is_done, channel, parser) != Arrival::Request)
    return {};
  const std::string& body = parser.get().body();
  if (parser.get()[http::field::content_encoding] != "gzip") return body;
  if (body.size() < 4) return {};
  // gzip ends with the size of what it holds.
  const std::uint32_t size_bytes = boost::endian::load_little_u32(
      reinterpret_cast<const unsigned char*>(&body[body.size() - 4]));
  if (size_bytes > 2 * kMaxBodyBytes) return {};
  return gunzip(body, size_bytes);
} catch (const Error&) {
  return {};
}

HttpRequest request_from(const Parser& parser) {
  const auto& message = parser.get();
  HttpRequest request{std::string{message.method_string()}, std::string{message.target()}};
  for (const auto& field : message) {
    request.headers[lower(std::string{field.name_string()})] = std::string{field.value()};
  }
  return request;
}

bool send_encrypted(TlsStream& tls, const OpenBlob& blob) {
  constexpr std::uint64_t kBufferBytes = 65536;
  std::vector<char> buffer(std::min(kBufferBytes, blob.size_bytes));
  for (std::uint64_t sent = 0; sent < blob.size_bytes;) {
    const ssize_t count = blob.read_at(sent, buffer);
    if (count <= 0 || !tls.send_all({buffer.data(), static_cast<std::size_t>(count)})) return false;
    sent += static_cast<std::uint64_t>(count);
  }
  return true;
}

bool send_blob(HttpChannel& channel, const OpenBlob& blob) {
  if (channel.tls) return send_encrypted(*channel.tls, blob);
  for (std::uint64_t sent = 0; sent < blob.size_bytes;) {
    auto [fd, offset, size_bytes] = blob.stretch_at(sent);
    const ssize_t count = TEMP_FAILURE_RETRY(::sendfile(channel.socket, fd, &offset, size_bytes));
    if (count <= 0) return false;
    sent += static_cast<std::uint64_t>(count);
  }
  return true;
}

struct Framing {
  bool with_body = true;
  bool keep_alive = false;
};

bool send_reply(HttpChannel& channel, const HttpReply& reply, Framing framing) {
  std::string bytes = fmt::format(
      "HTTP/1.1 {} {}\r\nConnection: {}\r\n", reply.status,
      std::string{http::obsolete_reason(http::int_to_status(static_cast<unsigned>(reply.status)))},
      framing.keep_alive ? "keep-alive" : "close");
  std::uint64_t size_bytes = reply.blob ? reply.blob->size_bytes : reply.text.size();
  for (const OpenBlob& part : reply.parts) size_bytes += part.size_bytes;
  if (reply.status != 304) bytes += fmt::format("Content-Length: {}\r\n", size_bytes);
  for (const auto& [name, value] : reply.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  bytes += "\r\n";
  if (!framing.with_body || size_bytes == 0) return channel.send(bytes);
  if (reply.blob) return channel.send(bytes, MSG_MORE) && send_blob(channel, *reply.blob);
  return channel.send(bytes + reply.text) &&
         std::ranges::all_of(reply.parts,
                             [&](const OpenBlob& part) { return send_blob(channel, part); });
}

void converse(int socket, const HttpServer::Handler& handler) {
  set_socket_timeout(socket, kIdleTimeout);
  const std::string client_address = peer_endpoint(socket).host;
  const std::string own_address = local_endpoint(socket).host;
  std::string origin;
  for (HttpChannel channel{socket};;) {
    Parser parser;
    parser.header_limit(kMaxRequestBytes);
    parser.body_limit(kMaxBodyBytes);
    const Arrival arrival = read_until(&Parser::is_header_done, channel, parser);
    if (arrival == Arrival::Garbage) {
      send_reply(channel, {.status = 400, .text = "not an HTTP request of at most 16 KiB\n"}, {});
    }
    if (arrival != Arrival::Request) return;

    HttpRequest request = request_from(parser);
    request.origin = origin;
    request.read_body = [&] { return read_body(channel, parser); };
    request.client_address = client_address;
    request.own_address = own_address;
    const HttpReply reply = handler(request);
    if (reply.take_over) {
      reply.take_over(socket);
      return;
    }
    if (reply.stream) {
      reply.stream([&](std::string_view bytes) { return channel.send(bytes); });
      return;
    }
    if (reply.identity) {
      if (!channel.pending.empty() || !channel.send(kTunnelIsOpen)) return;
      if (!channel.tls.emplace(*reply.identity, socket).accept()) return;
      origin = Url::parse("https://" + request.target).value_or(Url{}).origin();
      continue;
    }
    // An unread body would be taken for the next request.
    const Framing framing{.with_body = request.method != "HEAD",
                          .keep_alive = parser.is_done() && parser.keep_alive()};
    if (!send_reply(channel, reply, framing) || !framing.keep_alive) return;
  }
}

}  // namespace

std::string HttpRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpServer::HttpServer(const std::vector<Endpoint>& endpoints, Handler handler, Admits admits)
    : handler_(std::move(handler)), admits_(std::move(admits)) {
  for (const auto& address : endpoints) listeners_.push_back(listen_on(address));
  start();
}

HttpServer::HttpServer(Fd listener, Handler handler) : handler_(std::move(handler)) {
  listeners_.push_back(std::move(listener));
  start();
}

void HttpServer::start() {
  std::signal(SIGPIPE, SIG_IGN);  // sendfile has no MSG_NOSIGNAL.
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
    HttpChannel channel{number};
    send_reply(channel, {.status = 503, .text = "too many connections\n"}, {});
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
