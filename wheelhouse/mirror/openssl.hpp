#pragma once

// What the files that call OpenSSL share.
#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>
#include <string>

#include "core/error.hpp"

namespace airgap {

// Takes the reason off this thread's queue.
inline std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

inline void check_openssl(bool succeeded) {
  if (succeeded) return;
  throw Error{Code::ServiceFailed,
              "OpenSSL failed on the mirror's certificate: " + openssl_reason(),
              "run 'sky-airgap node setup' again"};
}

// Owns an object that OpenSSL has just made.
template <typename T, typename Free>
std::unique_ptr<T, Free> own_openssl(T* object, Free free) {
  check_openssl(object != nullptr);
  return {object, free};
}

inline auto openssl_reader_of(const std::string& text) {
  return own_openssl(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &BIO_free_all);
}

inline auto certificate_in(const std::string& pem) {
  return own_openssl(PEM_read_bio_X509(openssl_reader_of(pem).get(), nullptr, nullptr, nullptr),
                     &X509_free);
}

}  // namespace airgap
