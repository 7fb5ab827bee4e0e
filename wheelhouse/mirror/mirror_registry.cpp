// The mirror's /v2/: the pulling half of the OCI distribution API.
#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "wheelhouse/mirror/mirror.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/mirror/proof_image.hpp"
#include "wheelhouse/mirror/registry_path.hpp"

namespace airgap {
namespace {

HttpReply json_reply(int status, const Json& body) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"},
                      {"Docker-Distribution-API-Version", "registry/2.0"}},
          .text = dump(body) + "\n"};
}

HttpReply not_found(const char* code, const std::string& message) {
  return json_reply(404, {{"errors", Json::array({{{"code", code}, {"message", message}}})}});
}

std::string query_value(std::string_view target, const std::string& key) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return {};
  for (const auto& pair : split(target.substr(mark + 1), '&')) {
    if (pair.starts_with(key + "=")) return percent_decode(pair.substr(key.size() + 1));
  }
  return {};
}

std::string place_of(const Image& image) { return image.registry + "/" + image.repository; }

// Each REGISTRY/REPOSITORY that the name may mean; at least one. containerd names the registry in
// `ns`. Other clients put it in the path, or leave it out.
Strings places_for(const std::vector<Image>& images, const std::string& name,
                   const std::string& ns) {
  const std::string written = ns.empty() ? name : ns + "/" + name;
  const auto parsed = ImageName::parse(written);
  const std::string normal = parsed ? parsed->place() : written;
  Strings places;
  for (const auto& image : images) {
    if (place_of(image) == written) return {written};
    if (ns.empty() && image.repository == name) add_once(places, place_of(image));
  }
  return places.empty() ? Strings{normal} : places;
}

HttpReply tag_list(const std::vector<Image>& images, const std::string& place,
                   const std::string& name) {
  std::set<std::string> tags;
  for (const auto& image : images) {
    if (place_of(image) == place) tags.insert(image.tag);
  }
  if (tags.empty()) return not_found("NAME_UNKNOWN", place + " is not in the bundle");
  tags.erase("");
  return json_reply(200, {{"name", name}, {"tags", tags}});
}

// Serves the proof image under any tag.
HttpReply serve_proof_image(const RegistryPath& asked) {
  const ProofImage& image = ProofImage::get();
  for (const std::string* bytes : {&image.manifest, &image.config, &image.layer}) {
    const std::string digest = oci_digest(Digest::of(*bytes));
    const bool is_manifest = bytes == &image.manifest;
    if (asked.kind == "manifests" ? !is_manifest : asked.reference != digest) continue;
    return {.headers = {{"Content-Type",
                         is_manifest ? ProofImage::kManifestType : "application/octet-stream"},
                        {"Docker-Content-Digest", digest}},
            .text = *bytes};
  }
  return not_found("BLOB_UNKNOWN", "not in the bundle");
}

}  // namespace

HttpReply Mirror::answer_as_registry(const std::string& path, const HttpRequest& request) const {
  if (path == kRegistryPath) return json_reply(200, Json::object());
  auto asked = RegistryPath::parse(path);
  if (!asked) return not_found("UNSUPPORTED", "the mirror serves manifests, blobs and tags/list");
  if (asked->name == ProofImage::kRepository) return serve_proof_image(*asked);
  if (asked->name.ends_with(ProofImage::kRepository))
    return not_found("NAME_UNKNOWN", "the runtime has rewritten the name to " + asked->name);
  const std::string ns = query_value(request.target, "ns");
  const Strings places = places_for(images_, asked->name, ns);
  // Ollama sends its User-Agent in every request except ranged requests for a blob.
  const bool is_image = has_route(RegistryPath{places[0], asked->kind, asked->reference}.text());
  if (request.header("user-agent").starts_with("ollama/") ||
      (ns.empty() && !is_image && has_route(ollama_route_path(*asked)))) {
    return answer_ollama(path, request);
  }
  if (places.size() > 1) {
    return not_found("NAME_UNKNOWN", fmt::format("several registries have '{}'; ask for one of {}",
                                                 asked->name, join(places, ", ")));
  }
  const std::string name = std::exchange(asked->name, places[0]);
  if (asked->kind == "tags" && asked->reference == "list") {
    return tag_list(images_, places[0], name);
  }
  if (const auto found = routes_at(asked->text()); !found.empty()) {
    const Route& route = *found.front();
    HttpReply reply = serve(route, request);
    reply.headers.emplace_back("Docker-Content-Digest", oci_digest(route.blob.digest));
    return reply;
  }
  const auto image = asked->image();
  if (!image) {
    return not_found(asked->kind == "blobs" ? "BLOB_UNKNOWN" : "MANIFEST_UNKNOWN",
                     "not in the bundle");
  }
  // A client that gets no referrers API looks for signatures under tags of this form.
  if (!image->tag.starts_with("sha256-")) options_.on_miss(classify_miss(asked->text(), "images"));
  return not_found(
      "MANIFEST_UNKNOWN",
      image->text() + " is not in the bundle; 'sky-airgap bundle --add-missing' adds it");
}

}  // namespace airgap
