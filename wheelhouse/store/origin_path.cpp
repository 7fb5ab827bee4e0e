#include "wheelhouse/store/origin_path.hpp"

#include "core/address.hpp"
#include "core/fd.hpp"

namespace airgap {

bool can_stand_in_for(std::string_view url) {
  const std::string host = Url::parse(url).value_or(Url{}).host;
  return is_web_url(url) && is_host_name(host) && !contains(host + ".", "..");
}

std::string origin_route_path(std::string_view url) {
  const Url parsed = Url::parse(public_url(url)).value_or(Url{});
  const std::size_t mark = std::min(parsed.path.find('?'), parsed.path.size());
  // Clients take "." and ".." out of a path before they send it.
  const fs::path path = (fs::path{"/"} / parsed.path.substr(0, mark)).lexically_normal();
  return std::string{kOriginsPath} + replace_all(parsed.origin(), "://", "/") +
         percent_decode(path.native() + parsed.path.substr(mark));
}

void stand_in_below(const std::string& url, const std::string& path, Manifest& manifest) {
  const auto parsed = Url::parse(url);
  if (!manifest.origins || !parsed || !can_stand_in_for(url)) return;
  const std::string folder{trim(parsed->path, "/")};
  manifest.origins->insert(
      {parsed->origin() + (path.empty() || folder.empty() ? "/" : "/" + folder + "/"), path});
}

void stand_in_for(const std::string& url, const std::string& media_type, const Blob& blob,
                  Manifest& manifest) {
  if (!manifest.origins || !can_stand_in_for(url)) return;
  stand_in_below(url, "", manifest);
  manifest.routes.push_back({origin_route_path(url), media_type, blob});
}

}  // namespace airgap
