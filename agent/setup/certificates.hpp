#pragma once

#include "core/url.hpp"
#include "settings/engine/change.hpp"

namespace airgap {

// Carries out Verb::IssueCertificate or Verb::RemoveCertificate. They are actions, and not changes
// of files, so that no private key enters a journal or a diff.
void change_certificate(const Action& action, const Tree& tree);

// Empty when a client that trusts this certificate's authority accepts the mirror for `origin`.
std::string fault_of_certificate(const std::string& id, const Url& origin,
                                 std::uint16_t mirror_port);

}  // namespace airgap
