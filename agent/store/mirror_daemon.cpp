#include "agent/store/mirror_daemon.hpp"

#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "agent/store/store_mirror.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/log.hpp"

namespace airgap {
namespace {

// How long the previous bundle's packages can still be fetched.
constexpr timespec kGrace{.tv_sec = 600};

// A full disk must not fail a client's request, and a bad config must not stop a running mirror.
void warn_on_failure(const std::function<void()>& work) try {
  work();
} catch (const std::exception& failure) {
  log_warning(failure.what());
}

std::vector<Endpoint> endpoints_of(const MirrorConfig& config) {
  std::vector<Endpoint> endpoints;
  for (const Strings& addresses : {config.addresses, config.pod_addresses.value_or(Strings{})}) {
    for (const auto& address : addresses) endpoints.push_back({address, config.port});
  }
  for (const std::uint16_t port : config.plain_ports())
    endpoints.push_back({config.addresses.back(), port});
  return endpoints;
}

}  // namespace

void run_mirror_daemon(const fs::path& config_path) {
  sigset_t reload;
  ::sigemptyset(&reload);
  ::sigaddset(&reload, SIGHUP);
  ::pthread_sigmask(SIG_BLOCK, &reload, nullptr);

  MissLog log{STDOUT_FILENO};
  StoreMirror mirror{[&](const Miss& miss) { warn_on_failure([&] { log.record(miss); }); }};
  const auto load = [&](const MirrorConfig& config) {
    warn_on_failure([&] {
      const fs::path output = "/proc/self/fd/1";
      log.resume_after(fs::is_regular_file(output) ? read_file(output) : "");
    });
    mirror.load(config);
    ::malloc_trim(0);
  };
  const MirrorConfig first = MirrorConfig::parse(read_file(config_path));
  load(first);
  const HttpServer server{
      endpoints_of(first), [&](const HttpRequest& request) { return mirror.answer(request); },
      [&](int socket) {
        return !first.pod_addresses ||
               first.admits(local_endpoint(socket).host, peer_endpoint(socket).host);
      }};

  MirrorConfig served = first;
  for (bool in_grace = false;;) {
    const bool signalled = ::sigtimedwait(&reload, nullptr, in_grace ? &kGrace : nullptr) == SIGHUP;
    if (!signalled && errno == EINTR) continue;
    in_grace = signalled;
    warn_on_failure([&] {
      const MirrorConfig next = signalled ? MirrorConfig::parse(read_file(config_path)) : served;
      load(next);
      served = next;
    });
  }
}

}  // namespace airgap
