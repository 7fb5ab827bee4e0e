#pragma once

#include <mutex>

#include "bundler/access.hpp"
#include "bundler/request.hpp"
#include "skypilot/record/exchange.hpp"
#include "wheelhouse/mirror/http_server.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

// A sandbox's way to the internet, which notes each request. The mirror's usual routes lead to the
// upstreams that this machine's configuration names. Any thread may call.
class Recorder {
 public:
  // The manifest names those upstreams. Beside them, only `allowed_hosts` may be on a private
  // network.
  Recorder(const Manifest& manifest, Strings allowed_hosts, const WantedList& apt_sources = {});

  HttpReply answer(const HttpRequest& request, int line);
  // Ends the requests that still wait for a server.
  void stop() { stop_.request_stop(); }

  const std::string& hub() const { return hub_; }  // With no final slash.
  std::vector<Exchange> exchanges() const;

 private:
  struct Upstream {
    std::string asked;  // What the sandbox's URLs start with.
    std::string real;   // What takes the place of that.
    const Access* access;
    bool with_login;
    Strings endings;  // If there are any, only files whose names end so.
  };
  const Upstream* upstream_for(const std::string& url) const;
  void note(std::size_t number, const Exchange& exchange);

  Strings allowed_hosts_;
  Access plain_, pip_, conda_, apt_;
  std::string index_, hub_;
  std::vector<Upstream> upstreams_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  std::vector<Exchange> exchanges_;
};

}  // namespace airgap
