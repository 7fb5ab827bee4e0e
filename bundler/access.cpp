#include "bundler/access.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

Strings urls_in(std::string_view text) {
  Strings urls;
  for (std::size_t mark = text.find("://"); mark != std::string_view::npos;
       mark = text.find("://")) {
    std::size_t first = mark;
    while (first > 0 && std::isalpha(static_cast<unsigned char>(text[first - 1])) != 0) --first;
    const std::size_t path = std::min(text.find_first_of("/ \t\r\n", mark + 3), text.size());
    const std::size_t end = std::min(text.find_first_of(" \t\r\n\"'`,", path), text.size());
    urls.emplace_back(trim(text.substr(first, end - first), "\"'`,"));
    text.remove_prefix(end);
  }
  return urls;
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::string clean{text};
  for (const auto& url : urls_in(text)) clean = replace_all(clean, url, public_url(url));
  return clean;
}

std::string with_secrets_masked(std::string_view text) {
  std::string masked = redact_credentials(text);
  for (const auto& url : urls_in(masked)) {
    // Mask a conda token at any position and of any length. Masking too much is easy to notice.
    const std::size_t mark = url.find("/t/", url.find("://") + 3);
    if (mark == std::string::npos) continue;
    masked =
        replace_all(masked, url.substr(0, url.find('/', mark + 3)), url.substr(0, mark) + "/t/***");
  }
  return masked;
}

bool looks_like_credential(std::string_view name) {
  const std::string plain = replace_all(lower(trim(name, "-")), "-", "_");
  const std::string last = plain.substr(plain.rfind('_') + 1);
  return is_listed(last, "token secret password passwd pass key apikey sig signature credential");
}

std::string with_variables(std::string text) {
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 1)) {
    const std::size_t end = text.find('}', at);
    if (end == std::string::npos) break;
    if (const auto value = environment_value(text.substr(at + 2, end - at - 2).c_str())) {
      text.replace(at, end + 1 - at, *value);
    }
  }
  return text;
}

std::string file_name_in(std::string_view url) {
  url = url.substr(0, url.find_first_of("?#"));
  return percent_decode(url.substr(url.rfind('/') + 1));
}

Access::Access() : ca_folder(environment_value("SSL_CERT_DIR").value_or("")) {
  for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const auto path = environment_value(name); path && fs::exists(*path)) ca_file = *path;
  }
  // libcurl reads every other spelling itself.
  if (const auto proxy = environment_value("HTTP_PROXY");
      proxy && !environment_value("http_proxy")) {
    proxies["http"] = *proxy;
  }
  const fs::path netrc = environment_value("NETRC").value_or(home_directory() / ".netrc");
  if (::access(netrc.c_str(), R_OK) == 0) learn_from_netrc(read_file(netrc));
}

void Access::learn_from(std::string_view text) {
  for (const auto& found : urls_in(text)) {
    Url url = Url::parse(found).value_or(Url{});
    if (const std::string whole = url.path; drop_secret_parameters(url.path)) {
      signed_paths_[url.public_text()] = whole;
    }
    const std::string& userinfo = url.userinfo;
    const std::size_t colon = std::min(userinfo.find(':'), userinfo.size());
    add_login(found, percent_decode(userinfo.substr(0, colon)),
              percent_decode(userinfo.substr(std::min(colon + 1, userinfo.size()))));
  }
}

void Access::add_login(std::string_view url, const std::string& user, const std::string& password) {
  auto parsed = Url::parse(url);
  if (!parsed) return;
  parsed->path += '/';
  const std::string token = take_conda_token(parsed->path);
  if (user.empty() && password.empty() && token.empty()) return;
  logins_.push_back({parsed->scheme, parsed->host, parsed->port_or_default(), parsed->path, user,
                     password, token});
}

void Access::set_bearer(const Url& url, Bearer bearer) {
  bearers_[url.origin()] = std::move(bearer);
}

// apt's auth.conf has the same form, and allows a scheme, a port and a path in a machine's name.
void Access::learn_from_netrc(std::string_view text) {
  Strings words;
  for (const auto& line : lines_of(text)) {
    if (trim(line).starts_with('#')) continue;
    for (const auto& word : words_of(line)) words.emplace_back(trim(word, "\""));
  }
  bool in_machine = false;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at] == "machine") {
      const std::string& name = words[++at];
      const bool has_scheme = contains(name, "://");
      const auto url = Url::parse(has_scheme ? name : "any://" + name);
      in_machine = url.has_value();
      if (url) logins_.push_back({has_scheme ? url->scheme : "", url->host, url->port, url->path});
    } else if (words[at] == "default") {
      in_machine = false;
    } else if (in_machine && words[at] == "login") {
      logins_.back().user = words[++at];
    } else if (in_machine && words[at] == "password") {
      logins_.back().password = words[++at];
    }
  }
}

Access::Request Access::request_for(const Url& url) const {
  // An index's files often lie beside its pages, not below them, so the nearest path wins.
  const Login* best = nullptr;
  std::ptrdiff_t best_length = -1;
  for (const auto& login : logins_) {
    if (login.host != url.host || (!login.scheme.empty() && login.scheme != url.scheme) ||
        login.port.value_or(url.port_or_default()) != url.port_or_default()) {
      continue;
    }
    const auto length = std::ranges::mismatch(login.path, url.path).in1 - login.path.begin();
    if (length >= best_length && (login.token.empty() || url.path.starts_with(login.path.substr(
                                                             0, login.path.size() - 1)))) {
      best = &login;
      best_length = length;
    }
  }
  Request request{.url = url.public_text()};
  if (best != nullptr) {
    request = {url.scheme + "://" + url.authority() + best->token + url.path, best->user,
               best->password};
  }
  if (const auto found = signed_paths_.find(url.public_text()); found != signed_paths_.end()) {
    request.url = url.scheme + "://" + url.authority() + found->second;
  }
  request.url = reveal(std::move(request.url));
  if (const auto found = bearers_.find(url.origin()); found != bearers_.end()) {
    request.bearer = found->second;
  }
  for (const auto& key : {url.scheme, url.scheme + "://" + url.host}) {
    if (proxies.contains(key)) request.proxy = proxies.at(key);
  }
  request.verify = !has(unverified_hosts, "*") && !has(unverified_hosts, url.host) &&
                   !has(unverified_hosts, url.authority());
  return request;
}

}  // namespace airgap
