#pragma once

#include <memory>
#include <span>
#include <string>

struct ssl_ctx_st;
struct ssl_st;

namespace airgap {

// For the static agent, before any TLS: a node's openssl.cnf may have it load shared libraries.
void ignore_openssl_configuration();

// What the mirror proves itself with. Copies share it, and any thread may use it.
class TlsIdentity {
 public:
  // A private key and its certificate. Throws Code::ServiceFailed.
  explicit TlsIdentity(const std::string& pem);
  bool is_for(const std::string& host) const;

 private:
  friend class TlsStream;
  std::shared_ptr<ssl_ctx_st> context_;
};

// The server's end of TLS on a socket, which it does not own. Used and destroyed by one thread.
class TlsStream {
 public:
  TlsStream(const TlsIdentity& identity, int socket);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream();

  // Each is false, or empty, when the client is gone, stalls or does not trust us.
  bool accept();
  bool send_all(std::string_view bytes);
  std::string_view receive_some(std::span<char> buffer);

 private:
  bool note(int result);

  ssl_st* session_;
  bool is_sound_ = false;
};

// Shakes hands as a client that trusts only `authority`. Empty when the server is accepted as
// `host`.
std::string fault_of_handshake(int socket, const std::string& host, const std::string& authority);

}  // namespace airgap
