#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace airgap {

struct Url {
  std::string scheme;    // Lower case.
  std::string userinfo;  // "user:password", still percent-encoded.
  std::string host;      // Lower case; an IPv6 address has no brackets.
  std::optional<std::uint16_t> port;
  std::string path;  // From the first slash on, with any query; still percent-encoded.

  // Takes SCHEME://[USERINFO@]HOST[:PORT][PATH]; drops a fragment.
  static std::optional<Url> parse(std::string_view text);

  std::uint16_t port_or_default() const;
  std::string authority() const;    // HOST[:PORT]
  std::string public_text() const;  // The URL without its credentials.
  std::string origin() const;       // SCHEME://HOST, and the port unless it is the usual one.
};

bool is_web_url(std::string_view text);
// For a URL that was refused: how to write its password if that may be why, and else `usual`.
std::string remedy_for_url(std::string_view url, std::string usual);

// A `+` stays a `+`.
std::string percent_decode(std::string_view text);
// Leaves unreserved characters and `/` as they are.
std::string percent_encode_path(std::string_view path);

// "HOST:PORT", with brackets around an IPv6 address.
std::string host_and_port(std::string_view host, std::uint16_t port);

// Whether NAME=VALUE of a query looks like a token, or a part of a signed URL.
bool is_secret_parameter(std::string_view parameter);

// Takes "/t/TOKEN" off the front of a path, and returns it.
std::string take_conda_token(std::string& path);
// Returns whether the path's query had any.
bool drop_secret_parameters(std::string& path);
// The URL without its login, conda token or secret parameters: the only form that is written down.
std::string public_url(std::string_view url);

// Replaces the login and the secret parameters of each URL in `text` with "***".
std::string redact_credentials(std::string_view text);

}  // namespace airgap
