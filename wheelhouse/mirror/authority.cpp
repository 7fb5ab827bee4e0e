#include "wheelhouse/mirror/authority.hpp"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <functional>

#include "core/address.hpp"
#include "wheelhouse/mirror/openssl.hpp"

namespace airgap {

// A certificate in the making, with its new key.
class CertificateDraft {
 public:
  explicit CertificateDraft(const std::string& role) {
    std::array<unsigned char, 8> random{};
    check_openssl(RAND_bytes(random.data(), random.size()) == 1);
    const auto serial = own_openssl(BN_bin2bn(random.data(), random.size(), nullptr), &BN_free);
    // Clients find an authority by its name, so no two may share one.
    const std::string name =
        "sky-airgap " + role + " " + to_hex(std::string{random.begin(), random.end()});
    X509* self = certificate_.get();
    check_openssl(X509_set_version(self, X509_VERSION_3) == 1 &&
                  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(self)) != nullptr &&
                  X509_NAME_add_entry_by_NID(
                      X509_get_subject_name(self), NID_commonName, MBSTRING_ASC,
                      reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
                  ASN1_TIME_set_string_X509(X509_getm_notBefore(self), "19700102000000Z") == 1 &&
                  // RFC 5280 gives this date for "never".
                  ASN1_TIME_set_string_X509(X509_getm_notAfter(self), "99991231235959Z") == 1 &&
                  X509_set_pubkey(self, key_.get()) == 1);
  }

  // The values are written as in openssl.cnf.
  void sign(const CertificateDraft& issuer, std::vector<std::pair<int, std::string>> extensions) {
    X509* self = certificate_.get();
    check_openssl(X509_set_issuer_name(self, X509_get_subject_name(issuer.certificate_.get())) ==
                  1);
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer.certificate_.get(), self, nullptr, nullptr, 0);
    // Python 3.13 demands the two identifiers.
    extensions.emplace_back(NID_subject_key_identifier, "hash");
    if (&issuer != this) extensions.emplace_back(NID_authority_key_identifier, "keyid");
    for (const auto& [id, value] : extensions) {
      const auto extension = own_openssl(X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()),
                                         &X509_EXTENSION_free);
      check_openssl(X509_add_ext(self, extension.get(), -1) == 1);
    }
    check_openssl(X509_sign(self, issuer.key_.get(), EVP_sha256()) > 0);
  }

  std::string certificate_pem() const {
    return printed_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate_.get()); });
  }
  std::string key_pem() const {
    return printed_by([&](BIO* out) {
      return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }

 private:
  static std::string printed_by(const std::function<int(BIO*)>& print) {
    const auto out = own_openssl(BIO_new(BIO_s_mem()), &BIO_free_all);
    check_openssl(print(out.get()) == 1);
    char* bytes = nullptr;
    const long size = BIO_get_mem_data(out.get(), &bytes);
    return {bytes, static_cast<std::size_t>(size)};
  }

  std::shared_ptr<EVP_PKEY> key_ =
      own_openssl(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), &EVP_PKEY_free);
  std::shared_ptr<X509> certificate_ = own_openssl(X509_new(), &X509_free);
};

namespace {

// `names` are written as in openssl.cnf.
std::string identity_signed_by(const CertificateDraft& authority, const std::string& names) {
  CertificateDraft server{"mirror"};
  server.sign(authority, {{NID_basic_constraints, "critical,CA:FALSE"},
                          {NID_key_usage, "critical,digitalSignature"},
                          {NID_ext_key_usage, "serverAuth"},
                          {NID_subject_alt_name, names}});
  return server.key_pem() + server.certificate_pem();
}

std::vector<std::pair<int, std::string>> authority_extensions() {
  return {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
          {NID_key_usage, "critical,keyCertSign"}};
}

}  // namespace

IssuedCertificate issue_certificate(Strings hosts) {
  // An authority that permits no name would be valid for all. This name can never exist.
  if (hosts.empty()) hosts.emplace_back("invalid");
  auto extensions = authority_extensions();
  extensions.emplace_back(NID_name_constraints,
                          "critical,permitted;DNS:" + join(hosts, ",permitted;DNS:") +
                              ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
  CertificateDraft authority{"authority"};
  authority.sign(authority, extensions);
  return {authority.certificate_pem(),
          identity_signed_by(authority, "DNS:" + join(hosts, ",DNS:"))};
}

SandboxAuthority::SandboxAuthority() : draft_(std::make_shared<CertificateDraft>("sandbox")) {
  draft_->sign(*draft_, authority_extensions());
}

std::string SandboxAuthority::certificate() const { return draft_->certificate_pem(); }

std::string SandboxAuthority::identity_for(const std::string& host) const {
  return identity_signed_by(*draft_, (is_address(host) ? "IP:" : "DNS:") + host);
}

}  // namespace airgap
