#pragma once

#include "core/url.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {

// Asks `proxy` for the plain-HTTP `url` and passes its reply on as it arrives.
HttpReply forward_through(const Url& proxy, const Url& url, const HttpRequest& request);

}  // namespace airgap
