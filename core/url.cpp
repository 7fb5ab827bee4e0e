#include "core/url.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace airgap {
namespace {

std::string bracketed(std::string_view host) {
  return contains(host, ":") ? fmt::format("[{}]", host) : std::string{host};
}

// Where the '@' after a login stands in a text that follows "://". A password may have a slash that
// was not encoded, and then its start looks like a port that is no number.
std::size_t end_of_login(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
  const std::string_view authority = word.substr(0, word.find('/'));
  const std::string_view host = authority.substr(authority.rfind('@') + 1);
  const std::size_t colon = host.find(':');
  const bool has_port_of_no_number = colon != std::string_view::npos && !host.starts_with('[') &&
                                     !host.substr(colon + 1).starts_with('$') &&
                                     !parse_number(host.substr(colon + 1));
  return (has_port_of_no_number ? word.substr(0, word.find("://")) : authority).rfind('@');
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos || !is_word(text.substr(0, scheme_end), "+-."))
    return {};
  Url url{.scheme = lower(text.substr(0, scheme_end))};
  text = text.substr(0, text.find('#')).substr(scheme_end + 3);

  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.path = text.substr(authority.size());
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.userinfo = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  if (const std::size_t colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    const auto port = parse_number(authority.substr(colon + 1));
    if (!port || *port > 65535) return {};
    url.port = static_cast<std::uint16_t>(*port);
    authority = authority.substr(0, colon);
  }
  const bool ipv6 = authority.starts_with('[') && authority.ends_with(']');
  url.host = lower(ipv6 ? authority.substr(1, authority.size() - 2) : authority);
  if (!is_word(url.host, ipv6 ? ":." : "-._")) return {};
  return url;
}

std::uint16_t Url::port_or_default() const { return port.value_or(scheme == "https" ? 443 : 80); }

std::string Url::authority() const { return port ? host_and_port(host, *port) : bracketed(host); }

std::string Url::public_text() const { return fmt::format("{}://{}{}", scheme, authority(), path); }

std::string Url::origin() const {
  const bool is_usual = port_or_default() == Url{.scheme = scheme}.port_or_default();
  return fmt::format("{}://{}", scheme, is_usual ? bracketed(host) : authority());
}

bool is_web_url(std::string_view text) {
  const auto url = Url::parse(text);
  return url && (url->scheme == "http" || url->scheme == "https");
}

std::string remedy_for_url(std::string_view url, std::string usual) {
  if (Url::parse(url) || !contains(url, "://") || !contains(url, "@")) return usual;
  return "in a URL's password, write / as %2F, ? as %3F and # as %23";
}

std::string percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte =
        text[at] == '%' && at + 2 < text.size() ? from_hex(text.substr(at + 1, 2)) : std::nullopt;
    if (byte) {
      plain += *byte;
      at += 2;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

std::string percent_encode_path(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const std::string_view byte{&c, 1};
    encoded += is_word(byte, "-._~/") ? std::string{byte} : "%" + upper(to_hex(byte));
  }
  return encoded;
}

std::string host_and_port(std::string_view host, std::uint16_t port) {
  return fmt::format("{}:{}", bracketed(host), port);
}

bool is_secret_parameter(std::string_view parameter) {
  const std::size_t mark = parameter.find('=');
  if (mark == std::string_view::npos) return false;
  const std::string name = lower(parameter.substr(0, mark));
  for (const char* ending : {"token", "signature", "secret", "password", "credential", "apikey",
                             "_key", "-key", "keyid"}) {
    if (name.ends_with(ending)) return true;
  }
  return has({"sig", "key", "auth", "jwt"}, name) || name.starts_with("x-amz-") ||
         name.starts_with("x-goog-");
}

// Tokens are long, which tells them from a folder "t".
std::string take_conda_token(std::string& path) {
  constexpr std::size_t kShortestToken = 8;
  const std::size_t end = path.starts_with("/t/") ? path.find('/', 3) : std::string::npos;
  if (end == std::string::npos || end < 3 + kShortestToken) return {};
  std::string token = path.substr(0, end);
  path.erase(0, end);
  return token;
}

bool drop_secret_parameters(std::string& path) {
  const std::size_t mark = path.find('?');
  if (mark == std::string::npos) return false;
  Strings parameters = split(path.substr(mark + 1), '&');
  if (std::erase_if(parameters, is_secret_parameter) == 0) return false;
  path.resize(mark);
  if (!parameters.empty()) path += "?" + join(parameters, "&");
  return true;
}

std::string public_url(std::string_view url) {
  auto parsed = Url::parse(url);
  if (!parsed) return redact_credentials(url);
  const bool was_signed = drop_secret_parameters(parsed->path);
  if (take_conda_token(parsed->path).empty() && parsed->userinfo.empty() && !was_signed)
    return std::string{url};
  return parsed->public_text() + std::string{url.substr(std::min(url.find('#'), url.size()))};
}

std::string redact_credentials(std::string_view text) {
  std::string clean;
  for (std::size_t mark = text.find("://"); mark != std::string_view::npos;
       mark = text.find("://")) {
    clean += text.substr(0, mark + 3);
    text.remove_prefix(mark + 3);
    const std::size_t at = end_of_login(text);
    if (at != std::string_view::npos) {
      clean += "***";
      text.remove_prefix(at);
    }
    const std::string_view url =
        text.substr(0, std::min(text.find_first_of(" \t\n\"'#"), text.find("://")));
    const std::size_t query = url.find('?');
    if (query == std::string_view::npos) continue;
    Strings parameters = split(url.substr(query + 1), '&');
    for (auto& one : parameters) {
      if (is_secret_parameter(one)) one = one.substr(0, one.find('=')) + "=***";
    }
    clean += fmt::format("{}?{}", url.substr(0, query), join(parameters, "&"));
    text.remove_prefix(url.size());
  }
  return clean += text;
}

}  // namespace airgap
