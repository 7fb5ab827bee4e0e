#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "core/socket.hpp"
#include "wheelhouse/mirror/tls.hpp"
#include "wheelhouse/store/blob_source.hpp"

namespace airgap {

inline constexpr std::string_view kTunnelIsOpen = "HTTP/1.1 200 Connection established\r\n\r\n";

struct HttpRequest {
  std::string method;
  std::string target;                          // As sent: a path, or a whole URL for a proxy.
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string origin;  // SCHEME://HOST[:PORT] that the client means to ask, if it is not us.
  std::string client_address, own_address;
  // Absent when it is cut short, damaged or over 1 MiB. If nobody reads it, the connection is
  // closed.
  std::function<std::optional<std::string>()> read_body = [] {
    return std::optional<std::string>{};
  };

  std::string header(const std::string& name) const;
};

struct HttpReply {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string text;  // The body, unless there is a blob.
  std::optional<OpenBlob> blob;
  // When set, this writes the whole reply to the socket, which is then closed.
  std::function<void(int socket)> take_over;
  // When set, this accepts a CONNECT. The requests that follow are the origin's, over TLS.
  std::optional<TlsIdentity> identity;
  std::vector<OpenBlob> parts;  // They follow the text.
  // As `take_over`, but inside any TLS. Sending is false once the client is gone.
  using Send = std::function<bool(std::string_view bytes)>;
  std::function<void(const Send&)> stream;
};

// HTTP/1.1 with keep-alive. Serves from construction to destruction.
// Each connection has a thread, so a handler may block, and blobs go out through sendfile.
// When all connections are taken, the peer that has the most loses one to make room.
class HttpServer {
 public:
  static constexpr std::size_t kMaxConnections = 2048;
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  // Called for each new connection. A rejected connection is closed unread.
  using Admits = std::function<bool(int socket)>;

  HttpServer(const std::vector<Endpoint>& endpoints, Handler handler, Admits admits = {});
  HttpServer(Fd listener, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // The first listener, with the port that it really got.
  Endpoint endpoint() const { return local_endpoint(listeners_.at(0).get()); }

 private:
  void start();
  void accept_until(const std::stop_token& stop);
  void start_connection(Fd socket, const std::string& peer);
  bool make_room_for(const std::string& peer);

  Handler handler_;
  Admits admits_;
  std::vector<Fd> listeners_;
  std::mutex mutex_;
  std::condition_variable connection_ended_;
  std::map<int, std::string> connections_;  // Each socket's peer; empty once it is told to end.
  std::jthread acceptor_;
};

}  // namespace airgap
