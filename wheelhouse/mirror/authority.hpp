#pragma once

#include <memory>

#include "core/text.hpp"

namespace airgap {

// Both are PEM.
struct IssuedCertificate {
  std::string
      authority;         // What clients trust. It is valid for the hosts alone, and for no address.
  std::string identity;  // The server's private key and certificate.
};

// Makes a new authority, signs one certificate for the hosts, and discards the authority's key.
// Neither certificate expires, and both hold on a machine whose clock is years behind.
IssuedCertificate issue_certificate(Strings hosts);

class CertificateDraft;

// Signs for any host. Only a sandbox on the head trusts it, and its key is never written down.
class SandboxAuthority {
 public:
  SandboxAuthority();
  std::string certificate() const;
  std::string identity_for(const std::string& host) const;  // A host name or an address.

 private:
  std::shared_ptr<CertificateDraft> draft_;
};

}  // namespace airgap
