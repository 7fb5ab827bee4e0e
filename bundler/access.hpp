#pragma once

#include <functional>
#include <map>

#include "core/fd.hpp"
#include "core/text.hpp"
#include "core/url.hpp"

namespace airgap {

// The text with each URL in its public form.
std::string without_secrets(std::string_view text);
// With *** in their place, for a text whose reader has to put them back.
std::string with_secrets_masked(std::string_view text);

// By the name of a variable or an option.
bool looks_like_credential(std::string_view name);

// Fills in each ${NAME} that is set, as pip and conda do for logins that are kept out of files.
std::string with_variables(std::string text);

// The last part of the URL's path, decoded.
std::string file_name_in(std::string_view url);

// How one ecosystem's clients reach their upstreams from this machine. Locks hold public URLs, and
// this puts the secrets back.
class Access {
 public:
  // Starts from what all clients share: the CA variables and netrc.
  Access();

  // Keeps the credentials of each URL in the text, such as a configuration file.
  void learn_from(std::string_view text);
  void learn_from_netrc(std::string_view text);
  void add_login(std::string_view url, const std::string& user, const std::string& password);

  struct Bearer {
    std::string token;   // Takes the place of a login, unless it is empty.
    std::string remedy;  // For when the server refuses.
  };
  // For the URL's scheme, host and port alone.
  void set_bearer(const Url& url, Bearer bearer);

  struct Request {
    std::string url;  // With any token back in its path.
    std::string user, password;
    std::optional<std::string> proxy;  // Empty for none; absent to leave it to the environment.
    bool verify = true;
    Bearer bearer;
  };
  Request request_for(const Url& url) const;

  // Puts back what a URL has as ${NAME}.
  std::function<std::string(std::string)> reveal = [](std::string url) { return url; };

  std::string ca_file, ca_folder, client_certificate, client_key;
  std::map<std::string, std::string> proxies;  // By "SCHEME://HOST", or else by "SCHEME".
  Strings unverified_hosts;                    // "*" is all.

 private:
  struct Login {
    std::string scheme;  // Empty for any.
    std::string host;
    std::optional<std::uint16_t> port;
    std::string path, user, password, token;
  };
  std::vector<Login> logins_;
  std::map<std::string, Bearer> bearers_;
  std::map<std::string, std::string> signed_paths_;  // With the whole query, by the public URL.
};

}  // namespace airgap
