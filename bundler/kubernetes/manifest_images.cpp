#include "bundler/kubernetes/manifest_images.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "core/error.hpp"
#include "wheelhouse/store/image_name.hpp"
#include "yaml/bounds.hpp"

namespace airgap {
namespace {

constexpr int kMostDepth = 200;
// An operator's CRDs are far larger than any file that a person writes.
constexpr std::size_t kMostManifestValues = 10 * kMaxYamlValues;

Error refuse(const std::string& file, const YAML::Mark& mark, std::string_view why) {
  return {Code::Config, Origin{file, mark.line + 1}.says(why),
          "give a file that 'kubectl apply -f' takes, with any template filled in"};
}

void collect(const YAML::Node& node, const std::string& file, int depth, std::size_t& visits,
             Strings& images) {
  // An alias may lead back to its own anchor.
  if (depth > kMostDepth || ++visits > kMostManifestValues)
    throw refuse(file, node.Mark(), "this is nested without end");
  if (node.IsSequence()) {
    for (const auto& item : node) collect(item, file, depth + 1, visits, images);
  }
  if (!node.IsMap()) return;
  for (const auto& field : node) {
    collect(field.second, file, depth + 1, visits, images);
    if (!field.second.IsSequence() ||
        !has({"containers", "initContainers", "ephemeralContainers"}, field.first.Scalar())) {
      continue;
    }
    for (const auto& container : field.second) {
      if (!container.IsMap() || !container["image"]) continue;
      const YAML::Node image = container["image"];
      const auto name = ImageName::parse(image.Scalar());
      if (!name) {
        throw refuse(file, image.Mark(),
                     fmt::format("'{}' is not an image's name", image.Scalar()));
      }
      add_once(images, name->or_latest().text());
    }
  }
}

}  // namespace

Strings images_in_manifest(const std::string& text, const std::string& file) try {
  Strings images;
  std::size_t visits = 0;
  require_bounded_yaml(decode_text(text), file, kMostManifestValues);
  for (const YAML::Node& document : YAML::LoadAll(decode_text(text))) {
    if (document.IsNull()) continue;
    if (!document.IsMap() || !document["kind"]) {
      throw refuse(file, document.Mark(), "this is not a Kubernetes object");
    }
    collect(document, file, 0, visits, images);
  }
  return images;
} catch (const YAML::Exception& error) {
  throw refuse(file, error.mark, error.msg);
}

}  // namespace airgap
