#pragma once

#include <map>

#include "core/text.hpp"

namespace airgap {

// From "NAME=VALUE" lines, with or without quotes. The last assignment to a name wins.
std::map<std::string, std::string> variables_in(const Strings& assignments);

// httpx, and so Hugging Face's and SkyPilot's clients, refuse a no_proxy with an IPv6 range.
bool is_ipv6_range(const std::string& entry);

// What a set of environment variables says about the proxy.
struct ProxySettings {
  std::string proxy;
  std::vector<Strings> exceptions;  // One list for each spelling of no_proxy that is set.

  // Whether some client would send traffic for this name, address or range to the proxy.
  bool swallows(const std::string& range) const;
};
ProxySettings proxy_settings_in(const std::map<std::string, std::string>& variables);

}  // namespace airgap
