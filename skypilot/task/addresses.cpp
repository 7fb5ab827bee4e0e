// What the URLs in a task point at.
#include <algorithm>
#include <array>

#include "core/address.hpp"
#include "skypilot/task/programs.hpp"

namespace airgap {

bool is_mirror_url(const std::string& url) {
  return url.starts_with(shell_gap("$SKY_AIRGAP_MIRROR"));
}

std::optional<std::string> url_behind_mirror(const std::string& url) {
  const std::string files = shell_gap("$SKY_AIRGAP_MIRROR") + "/files/";
  if (!url.starts_with(files)) return {};
  const std::string rest = url.substr(files.size());
  const std::size_t slash = rest.find('/');
  // Anything else is one of the local files in bundle.files.
  const bool has_host = slash != std::string::npos && contains(rest.substr(0, slash), ".");
  if (!has_host && !rest.starts_with(kShellGapOpen)) return {};
  return "https://" + rest;
}

std::string with_login_variables(const std::string& text) {
  const std::size_t scheme = text.find("://");
  if (scheme == std::string::npos) return text;
  const std::size_t at = text.substr(0, text.find('/', scheme + 3)).rfind('@');
  if (at == std::string::npos || at < scheme || contains(text.substr(0, at), "$(")) return text;
  const std::string login =
      replace_all(text.substr(scheme, at - scheme), kShellGapOpen + std::string{"$"}, "${");
  return text.substr(0, scheme) + replace_all(login, {&kShellGapClose, 1}, "}") + text.substr(at);
}

bool is_cluster_address(const std::string& url) {
  const std::size_t scheme = url.find("://");
  std::string host = url.substr(scheme == std::string::npos ? 0 : scheme + 3);
  host = host.substr(0, host.find_first_of("/?"));
  host = host.substr(host.rfind('@') + 1);
  host =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  for (const char* name : {"$SKYPILOT_NODE_IPS", "$SKYPILOT_JOBGROUP_NAME", "$HOSTNAME", "$POD_IP",
                           "$KUBERNETES_SERVICE_HOST"}) {
    if (contains(host, shell_gap(name))) return true;
  }
  for (const char* ending : {".localhost", ".local", ".svc", ".internal"}) {
    if (host.ends_with(ending)) return true;
  }
  if (!is_address(host)) {
    // A name with no dot is a cluster service, but only in a URL. Elsewhere it could be any word.
    return host == "localhost" ||
           (is_word(host, "-_") && scheme != std::string::npos && url.starts_with("http"));
  }
  return std::ranges::any_of(
      std::array{"0.0.0.0/32", "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16",
                 "169.254.0.0/16", "100.64.0.0/10", "::/127", "fc00::/7", "fe80::/10"},
      [&](const char* text) {
        const auto range = AddressRange::parse(text);
        return range && range->covers(host);
      });
}

}  // namespace airgap
