// The mirror in the place of the bundle's origins, under mirror_https.
#include <algorithm>

#include "core/address.hpp"
#include "wheelhouse/mirror/forward.hpp"
#include "wheelhouse/mirror/mirror.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

bool is_from_node_or_pod(const HttpRequest& request, const Strings& pod_ranges) {
  if (request.client_address == request.own_address) return true;
  return std::ranges::any_of(pod_ranges, [&](const std::string& text) {
    const auto range = AddressRange::parse(text);
    // A range with the node's own address would admit the other hosts of that network too.
    return range && range->covers(request.client_address) && !range->covers(request.own_address);
  });
}

}  // namespace

HttpReply Mirror::answer_connect(const HttpRequest& request) const {
  const auto url = Url::parse("https://" + request.target);
  if (!url || url->authority() != lower(request.target) || !url->port)
    return plain(400, "CONNECT must name HOST:PORT");
  const TunnelOptions& tunnels = options_.tunnels;
  if (web_origins_.contains(url->origin())) {
    for (const TlsIdentity& identity : tunnels.identities) {
      if (identity.is_for(url->host)) return {.identity = identity};
    }
    return plain(503, "the mirror has no certificate for " + url->host);
  }
  // The path would come only inside the tunnel.
  options_.on_miss({url->origin() + "/"});
  if (tunnels.proxy && is_from_node_or_pod(request, tunnels.pod_ranges))
    return tunnel_through(*tunnels.proxy, url->authority());
  return plain(403, "the bundle has nothing from " + url->origin());
}

// A plain origin is named by a proxy's client in the target, and by a pod in the Host header.
std::optional<Url> Mirror::origin_url_of(const HttpRequest& request) const {
  if (web_origins_.empty()) return {};
  const bool is_path = request.target.starts_with('/');
  if (!request.origin.empty())
    return is_path ? Url::parse(request.origin + request.target) : std::nullopt;
  auto url =
      Url::parse(is_path ? "http://" + request.header("host") + request.target : request.target);
  if (!url || url->scheme != "http" || !web_origins_.contains(url->origin())) return {};
  const bool is_for_apt = !is_path && fallback_for("/apt/" + url->authority() + "/") != nullptr &&
                          !has_route(origin_route_path(url->public_text()));
  return is_for_apt ? std::nullopt : url;
}

HttpReply Mirror::answer_as_origin(const Url& url, const HttpRequest& request) const {
  const std::string asked = public_url(url.origin() + url.path);
  const std::string path = origin_route_path(asked);
  if (const auto found = routes_at(path); !found.empty()) return serve_best(found, request);
  if (has_route(path + "/")) return redirect(301, asked + "/");

  const OriginPrefix* longest = nullptr;
  if (manifest_.origins) {
    // They are sorted, so a longer prefix follows a shorter one.
    for (const OriginPrefix& prefix : *manifest_.origins) {
      if (!prefix.path.empty() && asked.starts_with(prefix.url)) longest = &prefix;
    }
  }
  if (longest == nullptr) return miss_at_origin(url);
  HttpRequest inner = request;
  inner.origin = url.origin();
  inner.target = percent_encode_path(longest->path) + asked.substr(longest->url.size());
  return answer_as_mirror(inner);
}

HttpReply Mirror::miss_at_origin(const Url& url) const {
  const std::string asked = public_url(url.origin() + url.path);
  const std::string path = origin_route_path(asked);
  const Fallback* index = fallback_for(path);
  if (index == nullptr) {
    // Any client can name a URL, so --add-missing must not be led to a host that is new to the
    // bundle.
    options_.on_miss(classify_miss(asked, web_origins_.contains(url.origin()) ? "files" : ""));
    return plain(404, kHowToAddAMiss);
  }
  // pip asks each of its indexes for every package, so one that another index has is no miss.
  const std::string_view name = trim(std::string_view{path}.substr(index->prefix.size()), "/");
  const bool is_elsewhere = std::ranges::any_of(manifest_.artifacts, [&](const Artifact& artifact) {
    return artifact.kind == ArtifactKind::Pip && artifact.name == name;
  });
  if (!is_elsewhere) options_.on_miss({asked});
  return plain(404, "not in the bundle");
}

}  // namespace airgap
