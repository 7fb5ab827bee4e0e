#include "bundler/images/pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/images/local.hpp"
#include "bundler/images/skopeo.hpp"
#include "wheelhouse/mirror/registry_path.hpp"

namespace airgap {
namespace {

// Registries take no larger manifest, and no real config comes near it.
constexpr std::uint64_t kMostDocumentBytes = 16UL << 20;

Error damaged_lock(const std::string& what) {
  return invalid_lock("the lock's images are not whole: " + what);
}

std::optional<std::string> read_document(Depot& depot, const Blob& blob) {
  const auto found = depot.open_sound(blob);
  if (!found || found->size_bytes > kMostDocumentBytes) return {};
  return found->text();
}

Error wrong_platform(const ImageName& name, const Target& target, const Strings& offered) {
  return {Code::Unsolvable,
          fmt::format("{} is not built for {}; it has {}", name.text(), oci_platform(target),
                      offered.empty() ? "no platform" : join(offered, ", ")),
          "choose an image for the target's architecture, or correct target.arch"};
}

const OciEntry& entry_for(const OciDocument& index, const ImageName& name, const Target& target) {
  for (const std::string& platform : {oci_platform(target), std::string{}}) {
    const auto found = std::ranges::find(index.entries, platform, &OciEntry::platform);
    if (found != index.entries.end()) return *found;
  }
  Strings offered;
  for (const auto& entry : index.entries) {
    if (entry.platform != "unknown/unknown") add_once(offered, entry.platform);  // An attestation.
  }
  throw wrong_platform(name, target, offered);
}

void restore_from_registry(const Job& job, const std::string& reference,
                           const std::vector<Blob>& blobs) {
  const auto name = ImageName::parse(reference);
  if (!name || !name->digest) throw damaged_lock(fmt::format("'{}' has no digest", reference));
  const Blob manifest{*name->digest};
  if (!job.depot.open_sound(manifest) && !pull_manifest(job, *name)) return;
  if (std::ranges::all_of(blobs, [&](const Blob& blob) { return job.depot.has(blob); })) return;
  pull_layers(job, *name,
              OciDocument::parse(read_document(job.depot, manifest).value_or(""), reference));
}

}  // namespace

ImageName name_in(const Pin& image) {
  const char* mark = contains(image.version, ":") ? "@" : ":";
  const auto name = ImageName::parse(image.name + mark + image.version);
  if (!name) throw damaged_lock(fmt::format("'{}' is not an image's name", image.label()));
  return *name;
}

std::vector<Pin> pin_image(const Job& job, const ImageName& name, const Blob& top,
                           const std::string& path, const ObtainPart& obtain) {
  Blob manifest = top;
  std::vector<Pin> pins;
  const auto add = [&](ArtifactKind kind, const std::string& version, const Blob& blob) {
    const std::string from = path.empty() ? fmt::format("{}{}@{}", kFromRegistry, name.place(),
                                                        oci_digest(manifest.digest))
                                          : path;
    pins.push_back({.kind = kind,
                    .name = name.place(),
                    .version = version,
                    .blob = blob,
                    .notes = {.texts = {{"from", from}}}});
  };
  const auto read = [&](const Blob& blob) {
    if (!job.depot.open_sound(blob)) obtain(blob, manifest.digest);
    if (auto content = read_document(job.depot, blob)) return *content;
    throw Error{Code::Unsolvable,
                fmt::format("{} lacks {}, which {} needs", name.text(), oci_digest(blob.digest),
                            oci_platform(job.target)),
                "push or save the image again, with the target's platform"};
  };

  add(ArtifactKind::Image, name.tag.empty() ? oci_digest(top.digest) : name.tag, top);
  bool platform_known = false;
  OciDocument document = OciDocument::parse(read(top), name.text());
  while (!document.config) {
    const OciEntry entry = entry_for(document, name, job.target);
    platform_known = !entry.platform.empty();
    manifest = entry.blob;
    add(ArtifactKind::Index, "manifest " + manifest.digest.short_hex(), manifest);
    pins[0].notes.lists["manifests"].push_back(oci_digest(manifest.digest));
    document = OciDocument::parse(read(manifest), name.text());
  }
  const Blob config = document.config.value_or(Blob{});
  if (!platform_known) {
    const std::string platform = platform_in_config(read(config));
    if (platform != oci_platform(job.target)) {
      throw wrong_platform(name, job.target, words_of(platform));
    }
  }
  add(ArtifactKind::Index, "config " + config.digest.short_hex(), config);
  for (const auto& layer : document.layers)
    add(ArtifactKind::Layer, layer.digest.short_hex(), layer);
  return pins;
}

const Pin& part_in(const Section& images, const Digest& digest) {
  const auto found =
      std::ranges::find(images.pins, digest, [](const Pin& pin) { return pin.blob.digest; });
  if (found == images.pins.end()) throw damaged_lock(oci_digest(digest) + " is not pinned");
  return *found;
}

std::vector<Pin> manifests_of(const Pin& image, const Section& images) {
  std::vector<Pin> chain{image};
  for (const auto& text : image.notes.list("manifests")) {
    chain.push_back(part_in(images, parse_oci_digest(text).value_or(Digest{})));
  }
  return chain;
}

std::vector<Pin> layers_of(const Pin& image, const Section& images, Supply& supply) {
  const std::string manifest = supply.read(manifests_of(image, images).back());
  std::vector<Pin> layers;
  for (const auto& layer : OciDocument::parse(manifest, image.label()).layers) {
    layers.push_back(part_in(images, layer.digest));
  }
  return layers;
}

bool answers_to(const Pin& image, const std::string& written) {
  const auto parsed = ImageName::parse(written);
  if (!parsed || image.kind != ArtifactKind::Image || image.name != parsed->place()) return false;
  const ImageName name = parsed->or_latest();
  return name.digest ? image.blob.digest == name.digest : image.version == name.tag;
}

void publish_images(const Section& section, Supply& supply, Manifest& manifest) {
  for (const auto& image : section.pins) {
    if (image.kind != ArtifactKind::Image) continue;
    const ImageName name = name_in(image);
    manifest.images.push_back(
        {name.registry, name.repository, name.tag, oci_digest(image.blob.digest)});
    const auto route = [&](const char* kind, const std::string& reference,
                           const std::string& media_type, const Blob& blob) {
      manifest.routes.push_back(
          {RegistryPath{name.place(), kind, reference}.text(), media_type, blob});
    };
    for (const auto& pin : manifests_of(image, section)) {
      OciDocument document = OciDocument::parse(supply.read(pin), name.text());
      route("manifests", oci_digest(pin.blob.digest), document.media_type, pin.blob);
      if (pin.blob == image.blob) route("manifests", image.version, document.media_type, pin.blob);
      if (document.config) document.layers.push_back(*document.config);
      for (const auto& blob : document.layers) {
        route("blobs", oci_digest(blob.digest), kBinaryType, blob);
      }
    }
  }
}

void restore_images(const Job& job, const std::vector<Pin>& pins) {
  std::map<std::string, std::vector<Blob>> by_origin;
  for (const auto& pin : pins) by_origin[pin.notes.text("from")].push_back(pin.blob);
  // One image after the other, so that a shared layer is downloaded once.
  for (const auto& [from, blobs] : by_origin) {
    if (from.starts_with(kFromRegistry)) {
      restore_from_registry(job, from.substr(kFromRegistry.size()), blobs);
    } else if (const fs::path path = job.paths.base_dir() / from; fs::exists(path)) {
      const LocalImages local{job, path.lexically_normal()};
      for (const auto& blob : blobs) local.offer(blob);
    }
  }
}

}  // namespace airgap
