#include "wheelhouse/store/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/json.hpp"
#include "core/url.hpp"

namespace airgap {

AIRGAP_JSON_FIELDS(Artifact, kind, name, version, blob)
AIRGAP_JSON_FIELDS(Route, path, media_type, blob, headers)
AIRGAP_JSON_FIELDS(SharedFile, path, blob)
AIRGAP_JSON_FIELDS(Fallback, prefix, kind, upstream)
AIRGAP_JSON_FIELDS(OriginPrefix, url, path)
AIRGAP_JSON_FIELDS(CondaChannel, name, upstream)
AIRGAP_JSON_FIELDS(AptSuite, upstream, suite, components, keyring)
AIRGAP_JSON_FIELDS(AptContent, architecture, suites, packages)
AIRGAP_JSON_FIELDS(PythonRuntime, conda, pip, micromamba, uv)
AIRGAP_JSON_FIELDS(Image, registry, repository, tag, digest)
AIRGAP_JSON_FIELDS(KubernetesContent, version, kubeadm, kubelet, kubectl, cluster_configuration,
                   sandbox_image, manifests)
// Omits the long lists. A JSON tree takes several times the memory of its text, so they are read
// and written one item at a time.
AIRGAP_JSON_FIELDS(Manifest, target, fallbacks, conda_channels, apt, runtime, images, kubernetes,
                   origins)

namespace {

constexpr int kManifestFormat = 1;
constexpr std::array kLongLists{"artifacts", "routes", "shared"};

template <typename T>
std::vector<const T*> sorted_without_repeats(const std::vector<T>& items, auto key) {
  std::vector<const T*> sorted;
  sorted.reserve(items.size());
  for (const T& item : items) sorted.push_back(&item);
  const auto key_behind = [&](const T* item) { return key(*item); };
  std::ranges::sort(sorted, {}, key_behind);
  sorted.erase(std::ranges::unique(sorted, {}, key_behind).begin(), sorted.end());
  return sorted;
}

template <typename T>
void append_json_list(std::string& text, const std::vector<const T*>& items) {
  text += '[';
  for (const T* item : items) {
    if (item != items.front()) text += ',';
    text += dump(*item);
  }
  text += ']';
}

std::size_t occurrences_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

// A callback for the JSON parser that takes each item of a long list out of the tree.
class LongListReader {
 public:
  LongListReader(Manifest& manifest, std::string_view what, const Manifest::RouteSink& sink)
      : manifest_(manifest), what_(what), sink_(sink) {}

  bool operator()(int depth, Json::parse_event_t event, const Json& json) {
    if (depth > kDeepest || ++values_ > kMostValues || entries_ > kMaxManifestEntries) {
      throw Json::other_error::create(
          501,
          fmt::format("it has more than {} entries, or is nested too deeply", kMaxManifestEntries),
          &json);
    }
    if (depth == 1 && event == Json::parse_event_t::key) json.get_to(list_);
    if (depth != 2 || event != Json::parse_event_t::object_end) return true;
    try {
      return !take(json);
    } catch (const std::exception&) {
      if (!fault_) fault_ = std::current_exception();
      return false;
    }
  }

  // Errors wait until the format is checked, as a newer format may have different items.
  void throw_any_fault() const {
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  bool take(const Json& item) {
    if (list_ == "artifacts") {
      item.get_to(manifest_.artifacts.emplace_back());
    } else if (list_ == "routes" && sink_) {
      const auto route = item.get<Route>();
      route.require_plain_headers(what_);
      sink_(route);
    } else if (list_ == "routes") {
      item.get_to(manifest_.routes.emplace_back());
    } else if (list_ == "shared") {
      item.get_to(manifest_.shared.emplace_back());
    } else {
      return false;
    }
    ++entries_;
    values_ -= std::min(values_, kMostValuesOfEntry);
    return true;
  }

  static constexpr int kDeepest = 16;
  // Limits on the values that stay in the JSON tree.
  static constexpr std::size_t kMostValues = 2000000, kMostValuesOfEntry = 64;
  std::size_t entries_ = 0, values_ = 0;
  Manifest& manifest_;
  std::string_view what_;
  const Manifest::RouteSink& sink_;
  std::string list_;
  std::exception_ptr fault_;
};

}  // namespace

bool Route::is_python_index() const { return path.starts_with(kPythonIndexPath); }

std::string AptSuite::mirror_path() const {
  const Url url = Url::parse(upstream).value_or(Url{.host = "local", .path = "/" + upstream});
  return "/apt/" + url.authority() + percent_decode(url.path);
}

std::string Image::reference() const {
  return fmt::format("{}/{}{}", registry, repository, tag.empty() ? "@" + digest : ":" + tag);
}

Manifest Manifest::parse(std::string_view text, std::string_view what, const RouteSink& sink) try {
  Manifest manifest;
  // Reserve first: a growing vector briefly exists twice, and routes are most of a manifest.
  if (!sink)
    manifest.routes.reserve(
        std::min(occurrences_of(R"("media_type":)", text), kMaxManifestEntries));
  LongListReader reader{manifest, what, sink};
  const Json rest = Json::parse(text, std::ref(reader));
  require_format(rest, kManifestFormat, what);
  reader.throw_any_fault();
  for (const char* list : kLongLists) {
    if (!rest.contains(list) || rest.at(list) == Json::array()) continue;
    throw Json::other_error::create(501, fmt::format("'{}' is not a list of objects", list), &rest);
  }
  rest.get_to(manifest);
  manifest.require_plain_names(what);
  return manifest;
} catch (const Json::exception& error) {
  throw Error{Code::BundleDamaged,
              fmt::format("the manifest of {} is not valid: {}", what, error.what()),
              "copy the bundle again, or make a new one with 'sky-airgap bundle'"};
}

std::string Manifest::serialize() const {
  const auto sorted_routes = sorted_without_repeats(routes, [](const Route& route) {
    return std::tie(route.path, route.media_type, route.blob);
  });
  const auto place = [](const Route* route) { return std::tie(route->path, route->media_type); };
  if (const auto clash = std::ranges::adjacent_find(sorted_routes, {}, place);
      clash != sorted_routes.end()) {
    throw Error{Code::Config,
                fmt::format("two different files would be served at '{}'", (*clash)->path),
                "rename one of them, or leave one out"};
  }
  Json rest = *this;
  rest["format"] = kManifestFormat;
  for (const char* list : kLongLists) rest[list] = nullptr;  // Reserves its place in the output.

  constexpr std::size_t kUsualItemBytes = 256;
  std::string text;
  text.reserve((artifacts.size() + routes.size() + shared.size()) * kUsualItemBytes);
  for (auto field = rest.cbegin(); field != rest.cend(); ++field) {
    text += fmt::format("{}\"{}\":", text.empty() ? '{' : ',', field.key());
    if (field.key() == "artifacts") {
      append_json_list(text, sorted_without_repeats(artifacts, [](const Artifact& artifact) {
                         return std::tie(artifact.kind, artifact.name, artifact.version,
                                         artifact.blob);
                       }));
    } else if (field.key() == "routes") {
      append_json_list(text, sorted_routes);
    } else if (field.key() == "shared") {
      append_json_list(text, sorted_without_repeats(shared, [](const SharedFile& file) {
                         return std::tie(file.path, file.blob);
                       }));
    } else if (field.key() == "fallbacks") {
      append_json_list(text, sorted_without_repeats(fallbacks, [](const Fallback& fallback) {
                         return std::tie(fallback.prefix, fallback.upstream);
                       }));
    } else {
      text += dump(field.value());
    }
  }
  text += "}\n";
  return text;
}

Strings Manifest::labels_of(const std::set<Blob>& wanted) const {
  std::map<Blob, std::string> labels;
  for (const auto& blob : wanted) labels[blob] = blob.digest.hex();
  const auto label = [&](const Blob& blob, std::string_view text) {
    if (const auto found = labels.find(blob); found != labels.end()) found->second = text;
  };
  for (const auto& file : shared) label(file.blob, file.path);
  for (const auto& route : routes) label(route.blob, route.path);
  for (const auto& artifact : artifacts) {
    label(artifact.blob,
          trim(name_of(artifact.kind) + " " + artifact.name + " " + artifact.version));
  }
  Strings names;
  for (auto& [blob, text] : labels) names.push_back(std::move(text));
  return names;
}

std::set<std::string> Manifest::web_origins() const {
  std::set<std::string> all;
  for (const auto& prefix : origins.value_or(std::set<OriginPrefix>{})) {
    if (const auto url = Url::parse(prefix.url)) all.insert(url->origin());
  }
  return all;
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

}  // namespace airgap
