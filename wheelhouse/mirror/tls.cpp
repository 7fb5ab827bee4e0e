#include "wheelhouse/mirror/tls.hpp"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "wheelhouse/mirror/openssl.hpp"

namespace airgap {

void ignore_openssl_configuration() { OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr); }

TlsIdentity::TlsIdentity(const std::string& pem)
    : context_(own_openssl(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free)) {
  const auto key =
      own_openssl(PEM_read_bio_PrivateKey(openssl_reader_of(pem).get(), nullptr, nullptr, nullptr),
                  &EVP_PKEY_free);
  SSL_CTX* context = context_.get();
  check_openssl(
      SSL_CTX_use_cert_and_key(context, certificate_in(pem).get(), key.get(), nullptr, 1) == 1);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Both keep memory flat, however many clients come.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
}

bool TlsIdentity::is_for(const std::string& host) const {
  return X509_check_host(SSL_CTX_get0_certificate(context_.get()), host.data(), host.size(), 0,
                         nullptr) == 1;
}

TlsStream::TlsStream(const TlsIdentity& identity, int socket)
    : session_(SSL_new(identity.context_.get())) {
  check_openssl(session_ != nullptr);
  SSL_set_fd(session_, socket);
}

TlsStream::~TlsStream() {
  // GnuTLS, and so wget, takes an end without this notice for a failure.
  if (is_sound_) SSL_shutdown(session_);
  SSL_free(session_);
  // The thread is detached, so OpenSSL's own clean-up at its end could race with the program's
  // exit.
  OPENSSL_thread_stop();
}

bool TlsStream::note(int result) { return is_sound_ = result == 1; }

bool TlsStream::accept() { return note(SSL_accept(session_)); }

bool TlsStream::send_all(std::string_view bytes) {
  std::size_t count = 0;
  return note(SSL_write_ex(session_, bytes.data(), bytes.size(), &count));
}

std::string_view TlsStream::receive_some(std::span<char> buffer) {
  std::size_t count = 0;
  return {buffer.data(),
          note(SSL_read_ex(session_, buffer.data(), buffer.size(), &count)) ? count : 0};
}

std::string fault_of_handshake(int socket, const std::string& host, const std::string& authority) {
  const auto context = own_openssl(SSL_CTX_new(TLS_client_method()), &SSL_CTX_free);
  X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), certificate_in(authority).get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const auto session = own_openssl(SSL_new(context.get()), &SSL_free);
  check_openssl(SSL_set1_host(session.get(), host.c_str()) == 1 &&
                SSL_set_fd(session.get(), socket) == 1);
  return SSL_connect(session.get()) == 1 ? "" : openssl_reason();
}

}  // namespace airgap
