#include <fmt/format.h>

#include <algorithm>

#include "bundler/conda/micromamba.hpp"
#include "bundler/images/pins.hpp"
#include "embedded/kEquipHomeScript.hpp"
#include "embedded/kInstallRuntimeScript.hpp"
#include "skypilot/bundle/bake.hpp"
#include "skypilot/bundle/sources.hpp"
#include "skypilot/catalog.hpp"
#include "skypilot/shared_files.hpp"

namespace airgap {
namespace {

const Pin& tool_in(const Section& section, const std::string& name) {
  if (const Pin* pin = section.find(ArtifactKind::Tool, name)) return *pin;
  throw invalid_lock(fmt::format("the lock has no {} for SkyPilot's pods", name));
}

class PodImageSource : public Source {
 public:
  PodImageSource(const Job& job, PodMakings makings)
      : Source("image", job), makings_(std::move(makings)) {
    supply().restore = [this](const std::vector<Pin>& pins) { bake_again(pins); };
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (!makings_.debs) return Question{.asked = {"no image to bake"}};
    const auto digest_of = [](const std::vector<Pin>& pins, const std::set<ArtifactKind>& kinds) {
      Strings hashes;
      for (const auto& pin : pins) {
        if (kinds.contains(pin.kind)) hashes.push_back(pin.blob.digest.hex());
      }
      return Digest::of(join(as_set(hashes), "")).short_hex();
    };
    return Question{
        {"skypilot " + makings_.release.version},
        {"conda " + digest_of(makings_.conda.pins, {ArtifactKind::Conda, ArtifactKind::Tool}),
         "debs " + digest_of(makings_.debs->pins, {ArtifactKind::Apt}),
         "pip " + digest_of(runtime_pins(), {ArtifactKind::Pip, ArtifactKind::Tool}),
         "suites " + Digest::of(join(makings_.debs->notes.list("suites"), "\n")).short_hex()}};
  }

  void resolve(const Section& old, Section& section) override {
    if (!makings_.debs) return;
    const bool is_current =
        old.question == section.question && old.notes.text("recipe") == bake_recipe_id() &&
        std::ranges::all_of(old.pins, [&](const Pin& pin) { return job().depot.has(pin.blob); });
    section.notes.texts["recipe"] = bake_recipe_id();
    section.pins = is_current ? old.pins : bake(*makings_.debs);
  }

  void publish(const Section& section, Manifest& manifest) override {
    publish_images(section, supply(), manifest);
    const auto baked = std::ranges::find(section.pins, ArtifactKind::Image, &Pin::kind);
    const std::string image = baked == section.pins.end() ? makings_.image : name_in(*baked).text();
    std::map<std::string, Blob> files = runtime_files();
    files[kSkyVersionFile] = job().depot.add_bytes(makings_.release.version + "\n");
    for (const auto& [path, text] : catalog_files(
             makings_.release, image, makings_.gpu_image.empty() ? image : makings_.gpu_image)) {
      files[kSkyCatalogFolder + path] = job().depot.add_bytes(text);
    }
    for (const auto& [path, blob] : files)
      manifest.shared.push_back({kSkySharedFolder + path, blob});
  }

 private:
  // The pip source also pins the newest pip, setuptools and wheel, which the runtime may not take.
  std::vector<Pin> runtime_pins() const {
    std::vector<Pin> pins = makings_.pip.pins;
    const Strings runtime = makings_.pip.notes.list("runtime");
    std::erase_if(pins, [&](const Pin& pin) {
      return pin.kind == ArtifactKind::Pip && !has(runtime, pin.name + "==" + pin.version);
    });
    return pins;
  }

  std::map<std::string, Blob> runtime_files() const {
    std::string channels;
    std::string packages;
    std::string requirements;
    for (const auto& line : makings_.conda.notes.list("channels")) {
      channels += percent_encode_path(line.substr(0, line.find(" = "))) + "\n";
    }
    for (const auto& pin : makings_.conda.pins) {
      if (pin.kind == ArtifactKind::Conda) packages += exact_spec(pin) + "\n";
    }
    for (const auto& pin : runtime_pins()) {
      if (pin.kind != ArtifactKind::Pip) continue;
      requirements +=
          fmt::format("{}=={} --hash=sha256:{}\n", pin.name, pin.version, pin.blob.digest.hex());
    }
    Depot& depot = job().depot;
    return {{"channels.txt", depot.add_bytes(channels)},
            {"conda.txt", depot.add_bytes(packages)},
            {"requirements.txt", depot.add_bytes(requirements)},
            {"micromamba", tool_in(makings_.conda, "micromamba").blob},
            {"uv", tool_in(makings_.pip, "uv").blob},
            {"equip-home.sh", depot.add_bytes(kEquipHomeScript)},
            {kSkyInstallFile, depot.add_bytes(kInstallRuntimeScript)}};
  }

  std::vector<Pin> bake(const Section& debs) {
    const Blob top = bake_pod_image(job(), supply(), debs, runtime_files());
    // No public registry can ever have this name. A tag takes no "+" or "!".
    std::string tag = makings_.release.version + "-" + top.digest.short_hex();
    std::ranges::replace_if(tag, [](char c) { return c == '+' || c == '!'; }, '-');
    return pin_image(job(), {"sky-airgap.internal", "skypilot", tag}, top, "baked",
                     [](const Blob&, const Digest&) {});
  }

  // Equal inputs can give the same image, though Python's bytecode sometimes differs.
  void bake_again(const std::vector<Pin>& lost) {
    if (lost.empty() || !makings_.debs) return;
    bake(*makings_.debs);
    if (std::ranges::all_of(lost, [&](const Pin& pin) { return job().depot.has(pin.blob); }))
      return;
    throw Error{Code::PinLost,
                "neither the cache nor an earlier bundle has the pod image that the lock pins, and "
                "baking it here gave other bytes",
                "give --reuse a bundle made from this lock, or take the new image with "
                "'sky-airgap bundle --update sky-airgap.internal/skypilot'"};
  }

  PodMakings makings_;
};

}  // namespace

std::unique_ptr<Source> make_pod_image_source(const Job& job, PodMakings makings) {
  return std::make_unique<PodImageSource>(job, std::move(makings));
}

}  // namespace airgap
