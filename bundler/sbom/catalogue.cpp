#include "bundler/sbom/catalogue.hpp"

#include <fmt/format.h>

#include "bundler/archive.hpp"
#include "bundler/images/oci.hpp"
#include "core/deb822.hpp"
#include "core/json.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

std::string purl_part(std::string_view text) {
  return replace_all(replace_all(percent_encode_path(text), "/", "%2F"), "%3A", ":");
}

std::string purl_of(std::string_view type, const Artifact& artifact) {
  return fmt::format("pkg:{}/{}{}{}", type, purl_part(artifact.name),
                     artifact.version.empty() ? "" : "@", purl_part(artifact.version));
}

// The values of the lines "NAME: VALUE".
Strings values_named(std::string_view text, const std::string& name) {
  Strings values;
  for (const auto& line : lines_of(text)) {
    if (!line.starts_with(name + ":")) continue;
    const std::string value{trim(line.substr(name.size() + 1), " \t\r\"'")};
    if (!value.empty() && value != "UNKNOWN") add_once(values, value);
  }
  return values;
}

Json parsed_or_empty(const std::string& text) {
  Json json = Json::parse(text, nullptr, false);
  return json.is_object() ? json : Json::object();
}

Strings text_at_pointer(const Json& json, const std::string& pointer) {
  const Json found = json.value(Json::json_pointer{pointer}, Json{});
  return found.is_string() && !found.get_ref<const std::string&>().empty()
             ? Strings{found.get<std::string>()}
             : Strings{};
}

}  // namespace

PackageCatalogue::PackageCatalogue(const BundleFile& bundle) : bundle_(bundle) {
  for (const Route& route : bundle.manifest().routes) {
    by_path_.emplace(route.path, route.blob);
    paths_.emplace(route.blob, route.path);
  }
}

std::string PackageCatalogue::text_at(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? "" : bundle_.checked_text(found->second);
}

std::string PackageCatalogue::path_of(const Artifact& artifact, std::string_view prefix) const {
  for (auto [at, end] = paths_.equal_range(artifact.blob); at != end; ++at) {
    if (at->second.starts_with(prefix)) return std::string{at->second};
  }
  return {};
}

PackageCatalogue::Entry PackageCatalogue::entry_for(const Artifact& artifact) const {
  if (artifact.kind == ArtifactKind::Pip) return wheel(artifact);
  if (artifact.kind == ArtifactKind::Conda) return conda_package(artifact);
  if (artifact.kind == ArtifactKind::Apt) return deb(artifact);
  if (artifact.kind == ArtifactKind::Image) return image(artifact);
  if (artifact.kind == ArtifactKind::Model) return model(artifact);
  if (artifact.kind == ArtifactKind::Dataset)
    return {"data", purl_of("generic", artifact), model(artifact).licences};
  if (artifact.kind == ArtifactKind::Git) return {"library", purl_of("generic", artifact)};
  return {artifact.kind == ArtifactKind::Tool ? "application" : "file",
          purl_of("generic", artifact)};
}

PackageCatalogue::Entry PackageCatalogue::wheel(const Artifact& artifact) const {
  const std::string shared = path_of(artifact, "/pypi/");
  std::string metadata = decode_text(
      text_at((shared.empty() ? path_of(artifact, "/origins/") : shared) + ".metadata"));
  metadata.resize(std::min(metadata.find("\n\n"), metadata.size()));
  Strings licences = values_named(metadata, "License-Expression");
  // This field may hold a licence's whole text.
  if (licences.empty() && !contains(control_field(metadata, "License"), "\n"))
    licences = values_named(metadata, "License");
  if (licences.empty()) {
    for (const auto& line : values_named(metadata, "Classifier")) {
      if (line.starts_with("License ::"))
        licences.emplace_back(trim(line.substr(line.rfind("::") + 2)));
    }
  }
  if (licences.empty()) licences = values_named(metadata, "License");
  return {"library", purl_of("pypi", artifact), licences};
}

PackageCatalogue::Entry PackageCatalogue::conda_package(const Artifact& artifact) const {
  const fs::path path = path_of(artifact, "/conda/");
  const fs::path subdir = path.parent_path();
  const bool is_new = path.extension() == ".conda";
  const Json index = parsed_or_empty(text_at(subdir / "repodata.json"));
  const std::string record = fmt::format("/{}/{}", is_new ? "packages.conda" : "packages",
                                         replace_all(path.filename(), "~", "~0"));
  return {"library",
          fmt::format("{}?build={}&channel={}&subdir={}&type={}", purl_of("conda", artifact),
                      purl_part(join(text_at_pointer(index, record + "/build"), "")),
                      purl_part(subdir.parent_path().lexically_relative("/conda").native()),
                      subdir.filename().string(), is_new ? "conda" : "tar.bz2"),
          text_at_pointer(index, record + "/license")};
}

PackageCatalogue::Entry PackageCatalogue::deb(const Artifact& artifact) const {
  const fs::path path = path_of(artifact, "/apt/");
  const std::string vendor = contains(path.native(), "/ubuntu") ? "ubuntu"
                             : contains(path.native(), "/debian")
                                 ? "debian"
                                 : split(bundle_.manifest().target.os, '-')[0];
  const Strings words = split(path.stem().native(), '_');
  std::string copyright;
  if (const auto file = bundle_.open(artifact.blob.digest)) {
    read_member(
        *file, artifact.name,
        [&](std::string_view name) {
          return name == "usr/share/doc/" + artifact.name + "/copyright";
        },
        [&](std::string_view bytes) { copyright += bytes; });
  }
  return {"library",
          purl_of("deb/" + vendor, artifact) + (words.size() == 3 ? "?arch=" + words[2] : ""),
          copyright.starts_with("Format:") ? values_named(copyright, "License") : Strings{}};
}

PackageCatalogue::Entry PackageCatalogue::image(const Artifact& artifact) const {
  Entry entry{"container", fmt::format("pkg:oci/{}@sha256:{}?repository_url={}",
                                       fs::path{artifact.name}.filename().string(),
                                       artifact.blob.digest.hex(), purl_part(artifact.name))};
  if (!contains(artifact.version, ":")) entry.purl += "&tag=" + purl_part(artifact.version);
  // Of an index, only the target's platform is in the bundle.
  for (std::vector<Blob> ahead{artifact.blob}; !ahead.empty();) {
    const OciDocument document =
        OciDocument::parse(bundle_.checked_text(ahead.back()), artifact.name);
    ahead.pop_back();
    for (const OciEntry& child : document.entries) {
      if (bundle_.holds(child.blob)) ahead.push_back(child.blob);
    }
    if (!document.config) continue;
    entry.licences = text_at_pointer(parsed_or_empty(bundle_.checked_text(*document.config)),
                                     "/config/Labels/org.opencontainers.image.licenses");
  }
  return entry;
}

PackageCatalogue::Entry PackageCatalogue::model(const Artifact& artifact) const {
  if (!artifact.name.starts_with("hf:"))
    return {"machine-learning-model", purl_of("generic", artifact)};
  const std::string repository = artifact.name.substr(3);
  std::string card = decode_text(
      text_at(fmt::format("/hf/{}/resolve/{}/README.md", repository, artifact.version)));
  card.resize(card.starts_with("---") ? std::min(card.find("\n---"), card.size()) : 0);
  return {"machine-learning-model",
          fmt::format("pkg:huggingface/{}@{}", repository, artifact.version),
          values_named(card, "license")};
}

}  // namespace airgap
