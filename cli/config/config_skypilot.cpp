#include <fmt/format.h>

#include "cli/config/config.hpp"
#include "wheelhouse/store/image_name.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

std::optional<Wanted> pod_image_in(const YamlValue& value) {
  if (!value) return {};
  std::string name = value.text();
  // Accept the "docker:" prefix of a task's image_id.
  if (name.starts_with("docker:") && !name.starts_with("docker://")) name.erase(0, 7);
  if (ImageName::parse(name)) return Wanted{name, value.origin()};
  throw value.fault(
      fmt::format("is '{}'", value.text()),
      "write [REGISTRY/]REPOSITORY[:TAG]; list an archive that holds it in bundle.images");
}

}  // namespace

void read_skypilot(const YamlValue& bundle, Config& config) {
  SkyRequest& sky = config.sky;
  sky.tasks = wanted_in(bundle["tasks"]);
  const YamlValue& section = bundle["skypilot"];
  if (!section) return;
  const bool is_map = section.kind() == YamlValue::Kind::Map;
  if (is_map) {
    section.allow_only({"version", "image", "gpu_image", "config"});
    if (!section["version"])
      throw section.fault("has no version", "add 'version: latest', or a release");
    sky.image = pod_image_in(section["image"]);
    sky.gpu_image = pod_image_in(section["gpu_image"]);
    if (const auto& file = section["config"]) sky.config = {file.text(), file.origin()};
  }
  const YamlValue& version = is_map ? section["version"] : section;
  const std::string text = lower(trim(version.text(), "vV "));
  if (text != "latest" && (!is_word(text, ".+") || !parse_number(split(text, '.')[0]))) {
    throw version.fault(fmt::format("is '{}'", version.text()),
                        "write a release such as 0.9.3, or latest");
  }
  sky.version = {text, version.origin()};
  config.wishes.head_apt = {kSkyHeadDebs.begin(), kSkyHeadDebs.end()};
}

}  // namespace airgap
