#pragma once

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

}  // namespace airgap
