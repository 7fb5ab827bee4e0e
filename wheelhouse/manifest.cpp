#include "wheelhouse/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "core/url.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Artifact, kind, name, version, blob)
AIRGAP_JSON_FIELDS(Route, path, media_type, blob, headers)
AIRGAP_JSON_FIELDS(SharedFile, path, blob)
AIRGAP_JSON_FIELDS(Fallback, prefix, kind, upstream)
AIRGAP_JSON_FIELDS(CondaChannel, name, upstream)
AIRGAP_JSON_FIELDS(AptSuite, upstream, suite, components, keyring)
AIRGAP_JSON_FIELDS(AptContent, architecture, suites, packages)
AIRGAP_JSON_FIELDS(RuntimeContent, conda, pip, micromamba, uv)
AIRGAP_JSON_FIELDS(Image, registry, repository, tag, digest)
AIRGAP_JSON_FIELDS(KubernetesContent, version, kubeadm, kubelet, kubectl, cluster_configuration,
                   sandbox_image, manifests)
AIRGAP_JSON_FIELDS(Manifest, target, artifacts, routes, fallbacks, conda_channels, apt, runtime,
                   images, kubernetes, shared)

namespace {

constexpr int kManifestFormat = 1;

template <typename T>
void sort_without_repeats(std::vector<T>& items, auto key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
}

}  // namespace

std::string AptSuite::mirror_path() const {
  const Url url = Url::parse(upstream).value_or(Url{.host = "local", .path = "/" + upstream});
  return "/apt/" + url.authority() + percent_decode(url.path);
}

std::string Image::reference() const {
  return fmt::format("{}/{}{}", registry, repository, tag.empty() ? "@" + digest : ":" + tag);
}

Manifest Manifest::parse(std::string_view text, std::string_view what) try {
  const Json json = Json::parse(text);
  require_format(json, kManifestFormat, what);
  return json.get<Manifest>();
} catch (const Json::exception& error) {
  throw Error{Code::BundleDamaged,
              fmt::format("the manifest of {} is not valid: {}", what, error.what()),
              "copy the bundle again, or make a new one with 'sky-airgap bundle'"};
}

std::string Manifest::serialize() const {
  Manifest sorted = *this;
  sort_without_repeats(sorted.artifacts, [](const Artifact& artifact) {
    return std::tie(artifact.kind, artifact.name, artifact.version, artifact.blob);
  });
  sort_without_repeats(sorted.routes, [](const Route& route) {
    return std::tie(route.path, route.media_type, route.blob);
  });
  sort_without_repeats(sorted.fallbacks, [](const Fallback& fallback) {
    return std::tie(fallback.prefix, fallback.upstream);
  });
  sort_without_repeats(sorted.shared,
                       [](const SharedFile& file) { return std::tie(file.path, file.blob); });
  const auto place = [](const Route& route) { return std::tie(route.path, route.media_type); };
  if (const auto clash = std::ranges::adjacent_find(sorted.routes, {}, place);
      clash != sorted.routes.end()) {
    throw Error{Code::Config,
                fmt::format("two different files would be served at '{}'", clash->path),
                "rename one of them, or leave one out"};
  }
  Json json = sorted;

  json["format"] = kManifestFormat;
  return dump(json) + "\n";
}

std::set<Blob> Manifest::blobs() const {
  std::set<Blob> all;
  for (const auto& artifact : artifacts) all.insert(artifact.blob);
  for (const auto& route : routes) all.insert(route.blob);
  for (const auto& file : shared) all.insert(file.blob);
  if (apt) {
    for (const auto& suite : apt->suites) {
      if (suite.keyring) all.insert(*suite.keyring);
    }
  }
  if (runtime) {
    all.insert(runtime->micromamba);
    if (runtime->uv) all.insert(*runtime->uv);
  }
  if (kubernetes) {
    all.insert({kubernetes->kubeadm, kubernetes->kubelet, kubernetes->kubectl});
    all.insert(kubernetes->manifests.begin(), kubernetes->manifests.end());
  }
  return all;
}

bool Manifest::has_python_index() const {
  return std::ranges::any_of(
      routes, [](const Route& route) { return route.path.starts_with(kPythonIndexPath); });
}

}  // namespace airgap
