#pragma once

#include <span>

#include "core/url.hpp"
#include "wheelhouse/mirror/http_server.hpp"
#include "wheelhouse/mirror/misses.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

struct MirrorOptions {
  Digest generation;
  // With a proxy, what the bundle lacks is redirected or forwarded to its upstream.
  std::optional<Url> proxy;
  std::function<void(const Miss&)> on_miss = [](const Miss&) {};
};

// Answers HTTP requests from a manifest. A request only ever selects a route, never a file name.
class Mirror {
 public:
  // The manifest's routes are not copied, so it must outlive the mirror.
  Mirror(const Manifest& manifest, const BlobSource& blobs, MirrorOptions options);
  Mirror(Manifest&& manifest, const BlobSource& blobs, MirrorOptions options) = delete;
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;

  HttpReply answer(const HttpRequest& request) const;

 private:
  struct Resource {
    std::string path;  // Decoded.
    bool as_proxy = false;
  };
  std::span<const Route* const> routes_at(std::string_view path) const;
  bool has_route(std::string_view path) const { return !routes_at(path).empty(); }
  const Fallback* fallback_for(std::string_view path) const;
  std::optional<std::string> canonical_path(const std::string& path) const;
  HttpReply serve(const Route& route, const HttpRequest& request) const;
  HttpReply answer_as_registry(const std::string& path, const HttpRequest& request) const;
  HttpReply answer_as_hub(const std::string& path, const HttpRequest& request) const;
  HttpReply answer_ollama(const std::string& path, const HttpRequest& request) const;
  HttpReply miss(const Resource& resource, const HttpRequest& request) const;

  std::vector<const Route*> routes_;  // Sorted by path.
  std::vector<Fallback> fallbacks_;
  std::vector<Image> images_;
  std::set<std::string> hub_repositories_;
  const BlobSource& blobs_;
  MirrorOptions options_;
};

}  // namespace airgap
