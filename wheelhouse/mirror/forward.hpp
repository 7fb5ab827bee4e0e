#pragma once

#include "core/url.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {

// Asks `proxy` for the plain-HTTP `url` and passes its reply on as it arrives.
HttpReply forward_through(const Url& proxy, const Url& url, const HttpRequest& request);

// Answers a CONNECT for HOST:PORT with a tunnel through `proxy`. Its bytes are passed on unopened.
HttpReply tunnel_through(const Url& proxy, const std::string& authority);

}  // namespace airgap
