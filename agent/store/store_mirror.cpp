#include "agent/store/store_mirror.hpp"

#include "core/log.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/store/origin_path.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {
namespace {

// Whether clients learn this path from an index, instead of asking for it by a fixed name.
bool is_package_file(const std::string& path) {
  if (path.starts_with("/pypi/")) return !path.starts_with(kPythonIndexPath);
  if (path.starts_with(kOriginsPath))
    return path.ends_with(".whl") || path.ends_with(".whl.metadata");
  if (path.starts_with("/v2/")) return contains(path, "/sha256:");
  if (path.starts_with("/apt/")) return path.ends_with(".deb") || contains(path, "/by-hash/");
  return path.starts_with("/conda/") && (path.ends_with(".conda") || path.ends_with(".tar.bz2"));
}

void carry_over_packages(std::span<const Route> old, std::vector<Route>& routes) {
  std::map<std::string_view, const Route*> gone;
  for (const Route& route : old) {
    if (is_package_file(route.path)) gone.emplace(route.path, &route);
  }
  for (const Route& route : routes) gone.erase(route.path);
  for (const auto& [path, route] : gone) routes.push_back(*route);
}

TunnelOptions tunnel_options_of(const MirrorHttps& https) {
  TunnelOptions options{.proxy = Url::parse(https.proxy.value_or("")),
                        .pod_ranges = https.pod_ranges};
  for (const auto& [id, hosts] : https.certificates) {
    try {
      options.identities.emplace_back(read_file(identity_path(id, kTlsDir)));
    } catch (const Error& error) {
      log_warning(error.cause);  // The rest of the mirror can still serve, and the proof will fail.
    }
  }
  return options;
}

}  // namespace

struct StoreMirror::Loaded {
  Store store;
  Manifest manifest;
  std::size_t own_routes = 0;  // The other routes come from the previous bundle.
  std::unique_ptr<Mirror> mirror;
};

void StoreMirror::load(const MirrorConfig& config) {
  const Digest generation = Digest::parse(config.generation).value_or(Digest{});
  auto next = std::make_shared<Loaded>(Loaded{Store{config.store_dir}});
  next->manifest = Manifest::parse(read_file(next->store.path_of(generation)), "the blade's store");
  next->own_routes = next->manifest.routes.size();
  const auto old = loaded();
  if (old) {
    carry_over_packages(std::span{old->manifest.routes}.first(old->own_routes),
                        next->manifest.routes);
  }
  next->mirror = std::make_unique<Mirror>(
      next->manifest, next->store,
      MirrorOptions{generation, Url::parse(config.proxy.value_or("")), on_miss_,
                    tunnel_options_of(config.https.value_or(MirrorHttps{}))});
  const std::scoped_lock lock{mutex_};
  loaded_ = std::move(next);
}

std::shared_ptr<const StoreMirror::Loaded> StoreMirror::loaded() const {
  const std::scoped_lock lock{mutex_};
  return loaded_;
}

HttpReply StoreMirror::answer(const HttpRequest& request) const {
  return loaded()->mirror->answer(request);
}

}  // namespace airgap
