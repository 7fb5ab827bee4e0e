#pragma once

#include "bundler/access.hpp"
#include "skypilot/record/exchange.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap {

// A sandbox's request, on its way to the real server.
struct Errand {
  Url url;
  const Access* access = nullptr;
  bool with_login = false;  // The head's own, from `access`.
  bool may_be_private = false;
  std::map<std::string, std::string> headers;
  std::optional<std::string> body;
};

// Loopback, private and link-local ranges, and the networks that this machine is on.
bool is_private_address(const std::string& address);

// Sends the server's reply to the client as it arrives, follows no redirect, and notes in
// `exchange` how it ended. `on_head` is called before the client sees anything.
void pass_on(const Errand& errand, Exchange& exchange, const std::function<void()>& on_head,
             const HttpReply::Send& send, const std::stop_token& stop);

}  // namespace airgap
