#include "protocol/offer.hpp"

#include "core/address.hpp"
#include "core/url.hpp"
#include "core/version.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {

Offer offer_of(const Manifest& manifest, const std::string& store_dir) {
  Offer offer;
  for (const auto& channel : manifest.conda_channels) {
    offer.conda_channels.push_back({channel.name, channel.upstream});
  }
  if (manifest.apt) {
    offer.apt_architecture = manifest.apt->architecture;
    for (const auto& suite : manifest.apt->suites) {
      offer.apt_suites.push_back(
          {suite.mirror_path(), suite.suite, suite.components,
           suite.keyring ? Store{store_dir}.path_of(suite.keyring->digest).string() : ""});
    }
  }
  for (const auto& fallback : manifest.fallbacks) {
    const auto url = fallback.kind == "apt" ? Url::parse(fallback.upstream) : std::nullopt;
    if (url && url->scheme == "http" && !is_loopback(url->host) && !contains(url->host, ":")) {
      add_once(offer.apt_hosts, url->host);
    }
  }
  for (const auto& image : manifest.images) {
    offer.images.push_back(image.reference());
    add_once(offer.registries, image.registry);
    if (fs::path{image.repository}.filename().native().ends_with("pause"))
      offer.sandbox_image = image.reference();
  }
  if (manifest.kubernetes) offer.sandbox_image = manifest.kubernetes->sandbox_image;
  if (const auto& runtime = manifest.runtime) {
    offer.python_runtime_id =
        Digest::of(join(runtime->conda, "\n") + "\n\n" + join(runtime->pip, "\n")).short_hex();
  }
  if (manifest.origins) {
    const std::set<std::string> origins = manifest.web_origins();
    offer.origins = Strings{origins.begin(), origins.end()};
  }
  for (const auto& artifact : manifest.artifacts) {
    if (artifact.kind == ArtifactKind::Conda && artifact.name == "python")
      add_once(offer.conda_pythons, major_minor(artifact.version));
  }
  return offer;
}

}  // namespace airgap
