#pragma once

#include "core/url.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

// Under mirror_https, a bundle has routes for whole URLs. They lie below this path.
inline constexpr std::string_view kOriginsPath = "/origins/";

// The mirror stands in for a web server's name, and never for an address.
bool can_stand_in_for(std::string_view url);

// "/origins/SCHEME/HOST[:PORT]/PATH[?QUERY]", decoded. Secrets in the URL make no difference.
std::string origin_route_path(std::string_view url);

// Has the mirror answer for the URLs below `url` as it does for `path`, if it may stand in for
// them. With no path, it answers only for those that have an origin route.
void stand_in_below(const std::string& url, const std::string& path, Manifest& manifest);
// Has the mirror answer for this one URL, on the same terms.
void stand_in_for(const std::string& url, const std::string& media_type, const Blob& blob,
                  Manifest& manifest);

}  // namespace airgap
