#include "agent/store/mirror_daemon.hpp"

#include <unistd.h>

#include "core/error.hpp"
#include "core/log.hpp"
#include "settings/clients/mirror_service.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

void run_mirror_daemon(const fs::path& config_path) {
  const MirrorConfig config = MirrorConfig::parse(read_file(config_path));
  const Store store{config.store_dir};
  const Digest generation = Digest::parse(config.generation).value_or(Digest{});
  MissLog log{STDOUT_FILENO};
  const auto record = [&](const Miss& miss) {
    try {
      log.record(miss);
    } catch (const Error& error) {
      log_warning(error.cause);  // A full disk must not cost the client its answer.
    }
  };
  const Manifest manifest =
      Manifest::parse(read_file(store.path_of(generation)), "the blade's store");

  std::vector<Endpoint> endpoints;
  endpoints.reserve(config.addresses.size());
  for (const auto& address : config.addresses) endpoints.push_back({address, config.port});
  for (const auto& address : config.pod_addresses.value_or(Strings{}))
    endpoints.push_back({address, config.port});
  const MirrorServer mirror{manifest,
                            store,
                            {generation, Url::parse(config.proxy.value_or("")), record},
                            endpoints,
                            [&](int socket) {
                              return !config.pod_addresses ||
                                     config.admits(local_endpoint(socket).host,
                                                   peer_endpoint(socket).host);
                            }};
  for (;;) ::pause();
}

}  // namespace airgap
