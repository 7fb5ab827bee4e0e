#include "wheelhouse/mirror/mirror.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "wheelhouse/mirror/forward.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/mirror/registry_path.hpp"

namespace airgap {
namespace {

constexpr std::string_view kBundledIndexPath = "/pypi/bundled/";

struct ByteRange {
  std::uint64_t first, end;  // `end` is one past the last byte; empty means unsatisfiable.
};

// RFC 9110 lets a server ignore a Range that it does not take, such as several at once.
std::optional<ByteRange> parse_range(std::string_view header, std::uint64_t size_bytes) {
  if (!header.starts_with("bytes=")) return {};
  const Strings bounds = split(header.substr(6), '-');
  if (bounds.size() != 2) return {};
  const auto first = parse_number(bounds[0]);
  const auto last = parse_number(bounds[1]);
  if (bounds[0].empty() && last) {
    return ByteRange{size_bytes - std::min(*last, size_bytes), size_bytes};
  }
  if (!first || (!bounds[1].empty() && (!last || *last < *first))) return {};
  return ByteRange{std::min(*first, size_bytes),
                   last && *last < size_bytes ? *last + 1 : size_bytes};
}

// The type that the client names with the highest weight; HTML when it names none of them.
const Route& negotiate(std::span<const Route* const> routes, const std::string& accept) {
  if (routes.size() == 1) return *routes.front();
  const Strings items = split(replace_all(accept, " ", ""), ',');
  const auto bare = [](std::string_view type) { return type.substr(0, type.find(';')); };
  const auto weight = [&](const Route* route) {
    const std::string_view type = bare(route->media_type);
    for (const auto& item : items) {
      if (bare(item) != type) continue;
      const std::size_t mark = item.find(";q=");
      return mark == std::string::npos ? 1.0 : std::strtod(&item[mark + 3], nullptr);
    }
    return type == "text/html" ? 0.0001 : 0.0;
  };
  return **std::ranges::max_element(routes, {}, weight);
}

// apt asks a flat repository for "REPO/./Packages".
std::string decoded_path(std::string_view target) {
  return replace_all(percent_decode(target.substr(0, target.find('?'))), "/./", "/");
}

}  // namespace

HttpReply Mirror::plain(int status, const std::string& text) {
  return {.status = status, .headers = {{"Content-Type", "text/plain"}}, .text = text + "\n"};
}

HttpReply Mirror::redirect(int status, const std::string& location) {
  return {.status = status, .headers = {{"Location", location}}};
}

Mirror::Mirror(const Manifest& manifest, const BlobSource& blobs, MirrorOptions options)
    : manifest_(manifest),
      web_origins_(manifest.web_origins()),
      fallbacks_(manifest.fallbacks),
      images_(manifest.images),
      blobs_(blobs),
      options_(std::move(options)) {
  routes_.reserve(manifest.routes.size());
  for (const auto& route : manifest.routes) {
    routes_.push_back(&route);
    if (const auto model = HubPath::parse(route.path)) hub_repositories_.insert(model->repository);
  }
  std::ranges::sort(routes_, [](const Route* left, const Route* right) {
    return std::tie(left->path, left) < std::tie(right->path, right);
  });
  // These fallbacks let us classify a miss even when the bundle has nothing of that kind.
  fallbacks_.push_back({std::string{kPythonIndexPath}, "pip"});
  fallbacks_.push_back({"/conda/", "conda"});
  fallbacks_.push_back({std::string{kHubPath}, "models", std::string{kDefaultHub} + "/"});
  // apt picks its proxy by host, so a host's other repositories come this way too.
  for (const auto& fallback : manifest.fallbacks) {
    if (auto url = Url::parse(fallback.upstream); url && fallback.kind == "apt") {
      url->path = "/";
      fallbacks_.push_back({"/apt/" + url->authority() + "/", "apt", url->public_text()});
    }
  }
}

std::span<const Route* const> Mirror::routes_at(std::string_view path) const {
  const auto first = std::ranges::lower_bound(
      routes_, path, {}, [](const Route* route) { return std::string_view{route->path}; });
  return {first, std::find_if(first, routes_.end(),
                              [&](const Route* route) { return route->path != path; })};
}

std::optional<OpenBlob> Mirror::open_route(std::string_view path) const {
  const auto found = routes_at(path);
  auto blob = found.empty() ? std::nullopt : blobs_.open(found.front()->blob.digest);
  return blob && blob->size_bytes == found.front()->blob.size_bytes ? blob : std::nullopt;
}

const Fallback* Mirror::fallback_for(std::string_view path) const {
  const Fallback* longest = nullptr;
  for (const Fallback& fallback : fallbacks_) {
    const bool longer = longest == nullptr || fallback.prefix.size() > longest->prefix.size();
    if (longer && path.starts_with(fallback.prefix)) longest = &fallback;
  }
  return longest;
}

std::optional<std::string> Mirror::canonical_path(const std::string& path) const {
  std::string canonical = path;
  if (path.starts_with(kPythonIndexPath)) {
    const std::string_view name = trim(std::string_view{path}.substr(kPythonIndexPath.size()), "/");
    if (is_word(name, "-_.")) {
      canonical = fmt::format("{}{}/", kPythonIndexPath, normalize_python_name(name));
    }
  } else if (has_route(path + "/")) {
    canonical += '/';
  }
  if (canonical == path) return {};
  return canonical;
}

HttpReply Mirror::answer(const HttpRequest& request) const {
  if (manifest_.origins && request.method == "CONNECT" && request.origin.empty())
    return answer_connect(request);
  const std::optional<Url> at_origin = origin_url_of(request);
  // These protocols ask questions by POST.
  const bool is_question =
      request.method == "POST" && (request.target.ends_with("/git-upload-pack") ||
                                   request.target.ends_with("/info/lfs/objects/batch") ||
                                   contains(request.target, "/paths-info/"));
  if (request.method != "GET" && request.method != "HEAD" && !is_question) {
    HttpReply reply = plain(405, "the mirror is read-only");
    reply.headers.emplace_back("Allow", "GET, HEAD");
    return reply;
  }
  if (auto reply = answer_as_git(request, at_origin)) return std::move(*reply);
  if (at_origin) return answer_as_origin(*at_origin, request);
  if (!request.origin.empty()) return plain(400, "a request in a tunnel must name a path");
  return answer_as_mirror(request);
}

HttpReply Mirror::answer_as_mirror(const HttpRequest& request) const {
  Resource resource{decoded_path(request.target)};
  if (!request.target.starts_with('/')) {
    const auto url = Url::parse(request.target);
    if (!url) return plain(400, "the request names neither a path nor a URL");
    resource = {"/apt/" + url->authority() + decoded_path(url->path), true};
    if (fallback_for(resource.path) == nullptr) {
      if (manifest_.origins) return miss_at_origin(*url);
      return plain(403, "the mirror is a proxy only for the bundle's own apt hosts");
    }
  }
  if (resource.path == "/v2") resource.path += '/';
  if (resource.path.starts_with(kRegistryPath)) return answer_as_registry(resource.path, request);
  if (resource.path.starts_with(kHubPath)) return answer_as_hub(resource.path, request);
  if (const auto found = routes_at(resource.path); !found.empty())
    return serve_best(found, request);
  if (resource.path.starts_with(kBundledIndexPath)) {
    // The client has another index to ask next, so this is no miss, and never leads upstream.
    const std::string page = fmt::format(
        "{}{}/", kPythonIndexPath,
        normalize_python_name(trim(resource.path.substr(kBundledIndexPath.size()), "/")));
    return has_route(page) ? redirect(302, percent_encode_path(page))
                           : plain(404, "not in the bundle");
  }
  if (resource.path == "/healthz") return plain(200, "ok " + options_.generation.hex());
  if (const auto canonical = canonical_path(resource.path); canonical && !resource.as_proxy) {
    return redirect(301, percent_encode_path(*canonical));
  }
  return miss(resource, request);
}

HttpReply Mirror::serve_best(std::span<const Route* const> routes,
                             const HttpRequest& request) const {
  return serve(negotiate(routes, request.header("accept")), request);
}

HttpReply Mirror::serve(const Route& route, const HttpRequest& request) const {
  const std::string tag = fmt::format("\"{}\"", route.blob.digest.hex());
  // The next bundle may put other content at the same path, so clients must ask again.
  HttpReply reply{.headers = {{"Content-Type", route.media_type},
                              {"ETag", tag},
                              {"Accept-Ranges", "bytes"},
                              {"Vary", "Accept"},
                              {"Cache-Control", "max-age=0"}}};
  if (route.headers) {
    reply.headers.insert(reply.headers.end(), route.headers->begin(), route.headers->end());
  }
  if (contains(request.header("if-none-match"), tag)) {
    reply.status = 304;
    return reply;
  }
  auto blob = blobs_.open(route.blob.digest);
  const std::uint64_t size_bytes = route.blob.size_bytes;
  if (!blob || blob->size_bytes != size_bytes) return plain(500, kLostFromStore);
  const std::string condition = request.header("if-range");
  const auto range = parse_range(request.header("range"), size_bytes);
  if (range && (condition.empty() || condition == tag)) {
    if (range->first == range->end) {
      return {.status = 416, .headers = {{"Content-Range", fmt::format("bytes */{}", size_bytes)}}};
    }
    reply.status = 206;
    reply.headers.emplace_back(
        "Content-Range", fmt::format("bytes {}-{}/{}", range->first, range->end - 1, size_bytes));
    blob->offset += range->first;
    blob->size_bytes = range->end - range->first;
  }
  reply.blob = std::move(blob);
  return reply;
}

HttpReply Mirror::miss(const Resource& resource, const HttpRequest& request) const {
  const std::string& path = resource.path;
  const Fallback* fallback = fallback_for(path);
  const std::string kind = fallback != nullptr ? fallback->kind : "";
  // apt's daily timers, including unattended-upgrades, mark their requests in the User-Agent.
  const bool by_timer = kind == "apt" && contains(request.header("user-agent"), " non-interactive");
  if (!is_optional_probe(path) && !by_timer) options_.on_miss(classify_miss(path, kind));

  // conda has the upstream as a second channel, and must never get its index in place of ours.
  if (options_.proxy && fallback != nullptr && kind != "conda" && !has(split(path, '/'), "..")) {
    const std::string rest = percent_encode_path(path.substr(fallback->prefix.size()));
    if (const auto url = Url::parse(fallback->upstream + rest)) {
      // After a redirect to plain HTTP, apt would ask this mirror again, as it is apt's proxy.
      if (kind == "apt" && url->scheme == "http") {
        return forward_through(*options_.proxy, *url, request);
      }
      return redirect(302, url->public_text());
    }
  }
  // For a blade's own source that the bundle lacks, a 404 fails all of `apt-get update`; a 503 is
  // only a warning, like an unreachable host. But only a 404 makes apt try the next file: Release
  // after InRelease, or another compression of a list.
  const std::string folder = path.substr(0, std::min(path.find("/by-hash/"), path.rfind('/')));
  const bool has_other = std::ranges::any_of(
      std::array{"", ".xz", ".bz2", ".lzma", ".gz", ".lz4", ".zst"}, [&](const char* ending) {
        return has_route(folder + "/Packages" + ending) ||
               has_route(folder + "/Translation-en" + ending);
      });
  const bool absent_source = resource.as_proxy && contains(path, "/dists/") && !has_other &&
                             !has_route(folder + "/Release");
  return plain(absent_source ? 503 : 404, kHowToAddAMiss);
}

}  // namespace airgap
