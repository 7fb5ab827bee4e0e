#include "agent/doctor/ports.hpp"

#include "core/error.hpp"
#include "core/proxy_settings.hpp"
#include "settings/engine/tree.hpp"

namespace airgap {

bool PortStandIns::cover(const Endpoint& endpoint) try {
  listeners_.push_back(listen_on(endpoint));
  return true;
} catch (const Error&) {
  return accepts_connections(endpoint);
}

std::string active_firewall() {
  if (lower(variables_in(lines_of(Tree{}.text("/etc/ufw/ufw.conf")))["ENABLED"]) == "yes")
    return "ufw";
  return fs::exists("/run/firewalld") ? "firewalld" : "";
}

}  // namespace airgap
