#include "bundler/images/oci.hpp"

#include <fmt/format.h>

#include "core/json.hpp"

namespace airgap {
namespace {

constexpr const char* kIndexType = "application/vnd.oci.image.index.v1+json";
constexpr const char* kManifestType = "application/vnd.oci.image.manifest.v1+json";

Error unusable(std::string_view subject, std::string_view why) {
  return {Code::Unsupported, fmt::format("{} {}", subject, why),
          "push or save the image again with a current docker, podman or skopeo"};
}

std::string platform_in(const Json& json) {
  const auto text = [&](const char* key) {
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
  };
  if (text("architecture").empty()) return {};
  const std::string platform = text("os") + "/" + text("architecture");
  const std::string full = platform + "/" + text("variant");
  const bool plain =
      full.ends_with('/') || full.ends_with("arm64/v8") || full.ends_with("amd64/v1");
  return plain ? platform : full;
}

Blob blob_in(const Json& descriptor, std::string_view subject) {
  const auto digest = parse_oci_digest(descriptor.at("digest").get<std::string>());
  if (!digest) throw unusable(subject, "has a digest that is not a SHA-256");
  return {*digest, descriptor.at("size").get<std::uint64_t>()};
}

Json descriptor_of(const std::string& media_type, const Blob& blob) {
  return {
      {"mediaType", media_type}, {"digest", oci_digest(blob.digest)}, {"size", blob.size_bytes}};
}

}  // namespace

OciDocument OciDocument::parse(std::string_view text, std::string_view subject) try {
  const Json json = Json::parse(text);
  if (json.value("schemaVersion", 0) == 1) {
    throw unusable(subject, "has a schema 1 manifest, which containerd no longer pulls");
  }
  const bool is_index = json.contains("manifests");
  OciDocument document{json.value("mediaType", is_index ? kIndexType : kManifestType)};
  // It becomes a header of the mirror's.
  if (!is_word(document.media_type, "/.+-")) throw unusable(subject, "has no valid media type");
  if (is_index) {
    for (const auto& entry : json["manifests"]) {
      document.entries.push_back(
          {blob_in(entry, subject), platform_in(entry.value("platform", Json{}))});
      if (!entry.value("annotations", Json{}).is_null()) {
        entry["annotations"].get_to(document.entries.back().annotations);
      }
    }
    return document;
  }
  document.config = blob_in(json.at("config"), subject);
  for (const auto& layer : json.at("layers")) document.layers.push_back(blob_in(layer, subject));
  return document;
} catch (const Json::exception& error) {
  throw unusable(subject, fmt::format("has a manifest that is not valid: {}", error.what()));
}

std::string oci_platform(const Target& target) {
  return target.arch == "x86_64" ? "linux/amd64" : "linux/arm64";
}

std::string platform_in_config(std::string_view config) {
  return platform_in(Json::parse(config, nullptr, false));
}

std::string write_oci_manifest(const Blob& config, const std::vector<OciLayer>& layers) {
  Json json{{"schemaVersion", 2},
            {"mediaType", kManifestType},
            {"config", descriptor_of("application/vnd.oci.image.config.v1+json", config)},
            {"layers", Json::array()}};
  for (const auto& layer : layers) {
    std::string type = "application/vnd.oci.image.layer.v1.tar";
    if (layer.first_bytes.starts_with("\x1f\x8b")) type += "+gzip";
    if (layer.first_bytes.starts_with("\x28\xb5\x2f\xfd")) type += "+zstd";
    json["layers"].push_back(descriptor_of(type, layer.blob));
  }
  return dump(json);
}

}  // namespace airgap
