#pragma once

#include <span>

#include "core/url.hpp"
#include "wheelhouse/mirror/git_path.hpp"
#include "wheelhouse/mirror/http_server.hpp"
#include "wheelhouse/mirror/misses.hpp"
#include "wheelhouse/store/manifest.hpp"

namespace airgap {

// How a mirror answers a CONNECT, if its bundle was made with mirror_https.
struct TunnelOptions {
  std::vector<TlsIdentity> identities;
  // Takes the tunnels to other hosts, for this machine and for clients in `pod_ranges`.
  std::optional<Url> proxy;
  Strings pod_ranges;
};

struct MirrorOptions {
  Digest generation;
  // With a proxy, what the bundle lacks is redirected or forwarded to its upstream.
  std::optional<Url> proxy;
  std::function<void(const Miss&)> on_miss = [](const Miss&) {};
  TunnelOptions tunnels;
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
  static constexpr const char* kLostFromStore =
      "this file is missing from the store; run 'sky-airgap node setup' again";

  struct Resource {
    std::string path;  // Decoded.
    bool as_proxy = false;
  };
  static HttpReply plain(int status, const std::string& text);
  static HttpReply redirect(int status, const std::string& location);
  std::span<const Route* const> routes_at(std::string_view path) const;
  bool has_route(std::string_view path) const { return !routes_at(path).empty(); }
  std::optional<OpenBlob> open_route(
      std::string_view path) const;  // Absent too if the store lacks it.
  const Fallback* fallback_for(std::string_view path) const;
  std::optional<std::string> canonical_path(const std::string& path) const;
  HttpReply serve(const Route& route, const HttpRequest& request) const;
  HttpReply serve_best(std::span<const Route* const> routes, const HttpRequest& request) const;
  HttpReply answer_as_mirror(const HttpRequest& request) const;
  HttpReply answer_connect(const HttpRequest& request) const;
  std::optional<Url> origin_url_of(const HttpRequest& request) const;
  HttpReply answer_as_origin(const Url& url, const HttpRequest& request) const;
  HttpReply miss_at_origin(const Url& url) const;
  // Absent when the request is not git's.
  std::optional<HttpReply> answer_as_git(const HttpRequest& request,
                                         const std::optional<Url>& at_origin) const;
  HttpReply answer_upload_pack(const GitRoutes& routes, const std::string& refs,
                               const HttpRequest& request) const;
  HttpReply answer_lfs_batch(const GitRoutes& routes, const std::string& folder,
                             const HttpRequest& request) const;
  HttpReply answer_as_registry(const std::string& path, const HttpRequest& request) const;
  HttpReply answer_as_hub(const std::string& path, const HttpRequest& request) const;
  HttpReply describe_hub_paths(const std::string& repository, const std::string& revision,
                               const HttpRequest& request) const;
  HttpReply answer_ollama(const std::string& path, const HttpRequest& request) const;
  HttpReply miss(const Resource& resource, const HttpRequest& request) const;

  const Manifest& manifest_;
  std::set<std::string> web_origins_;
  std::vector<const Route*> routes_;  // Sorted by path.
  std::vector<Fallback> fallbacks_;
  std::vector<Image> images_;
  std::set<std::string> hub_repositories_;
  const BlobSource& blobs_;
  MirrorOptions options_;
};

}  // namespace airgap
