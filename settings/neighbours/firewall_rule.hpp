#pragma once

#include <fmt/format.h>

#include "core/socket.hpp"

namespace airgap {

// The command that lets other machines, and pods, reach a port at the private address. `firewall`
// is "ufw" or "firewalld", or empty when it is not known.
inline std::string rule_that_opens(std::string_view firewall, const Endpoint& endpoint,
                                   Protocol protocol) {
  const char* rule =
      firewall == "ufw" ? "sudo ufw allow to {0} port {1} proto {2}"
      : firewall == "firewalld"
          ? "sudo firewall-cmd --permanent --add-port={1}/{2} && sudo firewall-cmd --reload"
          : "sudo iptables -I INPUT -d {0} -p {2} --dport {1} -j ACCEPT";
  return fmt::format(fmt::runtime(rule), endpoint.host, endpoint.port,
                     protocol == Protocol::Tcp ? "tcp" : "udp");
}

}  // namespace airgap
