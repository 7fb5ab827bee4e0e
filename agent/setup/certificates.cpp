#include "agent/setup/certificates.hpp"

#include <array>

#include "core/error.hpp"
#include "core/files.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/mirror/authority.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {

void change_certificate(const Action& action, const Tree& tree) {
  const std::string& id = action.arguments.at(0);
  // Both go first, so that a power cut cannot leave a key beside another key's authority.
  for (const fs::path path : {authority_path(id), identity_path(id)}) {
    tree.remove_staged_in(path.parent_path());
    if (tree.exists(path)) tree.put(path, std::nullopt);
  }
  if (action.verb == Verb::RemoveCertificate) return;
  const IssuedCertificate issued =
      issue_certificate({action.arguments.begin() + 1, action.arguments.end()});
  // The mirror's user changes with each start, so it is the outer folder that keeps others out.
  fs::permissions(tree.locate(kTlsDir), fs::perms::owner_all);
  write_atomically(tree.locate(identity_path(id)), issued.identity);
  write_atomically(tree.locate(authority_path(id)), issued.authority);
}

std::string fault_of_certificate(const std::string& id, const Url& origin,
                                 std::uint16_t mirror_port) try {
  const Fd socket = connect_to({"127.0.0.1", mirror_port}, Protocol::Tcp, std::chrono::seconds{10});
  send_all(socket.get(),
           "CONNECT " + host_and_port(origin.host, origin.port_or_default()) + " HTTP/1.1\r\n\r\n");
  std::array<char, 1024> buffer{};
  if (const std::string_view reply = receive_some(socket.get(), buffer); reply != kTunnelIsOpen)
    return "it answers '" + last_lines(trim(reply), 1) + "'";
  return fault_of_handshake(socket.get(), origin.host, read_file(authority_path(id)));
} catch (const Error& error) {
  return error.cause;
}

}  // namespace airgap
