#include "skypilot/release.hpp"

#include <fmt/format.h>

#include <ctime>

#include "bundler/archive.hpp"
#include "core/error.hpp"
#include "skypilot/python_text.hpp"

namespace airgap {
namespace {

constexpr const char* kConstantsFile = "sky/skylet/constants.py";
constexpr const char* kOldCatalogFile = "sky/clouds/service_catalog/constants.py";
constexpr const char* kCloudFile = "sky/clouds/kubernetes.py";
constexpr const char* kControllerFile = "sky/utils/controller_utils.py";
constexpr const char* kPodTemplate = "sky/templates/kubernetes-ray.yml.j2";
constexpr const char* kServeTemplate = "sky/templates/sky-serve-controller.yaml.j2";

class SkyWheel {
 public:
  SkyWheel(const OpenBlob& wheel, std::string version) : version_(std::move(version)) {
    const Strings wanted{kConstantsFile,  kOldCatalogFile, kCloudFile,
                         kControllerFile, kPodTemplate,    kServeTemplate};
    each_zip_member(wheel, "SkyPilot's wheel", [&](const TarMember& member) {
      built_ = std::max(built_, member.modified);
      if (!has(wanted, member.name)) return;
      member.read([&](std::string_view bytes) { files_[member.name] += bytes; });
    });
  }

  std::string text(const std::string& file) const {
    return files_.contains(file) ? files_.at(file) : "";
  }

  std::string without_comments(const std::string& file) const {
    Strings lines = lines_of(text(file));
    std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with('#'); });
    return join(lines, "\n");
  }

  Error lacks(std::string_view what, const std::string& file) const {
    return {Code::Unsupported,
            fmt::format("cannot tell what SkyPilot {} fetches: {} has no {}", version_, file, what),
            "name another release in bundle.skypilot, or upgrade sky-airgap"};
  }

  std::string constant(const std::string& file, const std::string& name) const {
    const auto value = assigned_string(text(file), name);
    if (!value || value->empty()) throw lacks(name, file);
    return *value;
  }

  std::string first_after(const std::string& file, const std::string& opening,
                          std::string_view closing) const {
    const Strings found = texts_after(without_comments(file), opening, closing);
    if (found.empty() || found[0].empty()) throw lacks("'" + opening + "'", file);
    return found[0];
  }

  // Two days after the build, which allows for the upload and for the builder's time zone.
  std::string as_of() const {
    constexpr int kFirstTrueYear = 2021 - 1900;
    std::tm day{};
    ::localtime_r(&built_, &day);
    if (day.tm_year < kFirstTrueYear) return {};
    day.tm_mday += 2;
    ::timegm(&day);
    return fmt::format("{}-{:02}-{:02}", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
  }

 private:
  std::string version_;
  std::map<std::string, std::string> files_;
  std::time_t built_ = 0;
};

// A name in braces is a constant, which Python fills in. Doubled braces stay for SkyPilot to fill
// in at launch, where a new cluster gets the release's own Ray.
std::string with_names_filled_in(const SkyWheel& wheel, const std::string& word) {
  std::string spec = replace_all(replace_all(word, "{{", "{"), "}}", "}");
  spec = replace_all(spec, "{ray_version}", "{SKY_REMOTE_RAY_VERSION}");
  for (const auto& name : texts_after(spec, "{", "}")) {
    spec = replace_all(spec, "{" + name + "}", wheel.constant(kConstantsFile, name));
  }
  return spec;
}

Strings runtime_requirements(const SkyWheel& wheel, const std::string& version) {
  const std::string extras = wheel.first_after(kPodTemplate, "pip install skypilot[", "]");
  // The first three are what `uv venv --seed` brings.
  Strings specs{"pip", "setuptools", "wheel", fmt::format("skypilot[{}]=={}", extras, version)};
  const std::string commands = wheel.constant(kConstantsFile, "RAY_INSTALLATION_COMMANDS");
  bool has_ray = false;
  for (const auto& arguments : texts_after(commands, "PIP_CMD} install ", ";|&")) {
    for (const auto& word : words_of(arguments)) {
      const std::string spec = with_names_filled_in(wheel, std::string{trim(word, "\"'")});
      has_ray = has_ray || spec.starts_with("ray");
      if (!spec.starts_with('-')) add_once(specs, spec);
    }
  }
  if (!has_ray) throw wheel.lacks("command that installs Ray", kConstantsFile);
  const std::string controller = wheel.without_comments(kControllerFile);
  // Those that are indented further are for one cloud or another.
  for (const auto& spec : texts_after(controller, "\n    python_packages.add('", "'")) {
    add_once(specs, spec);
  }
  for (const auto& name :
       texts_after(wheel.without_comments(kServeTemplate), "|| pip install ", " \n")) {
    add_once(specs, name);
  }
  return specs;
}

Strings required_debs(const SkyWheel& wheel) {
  Strings names = words_of(wheel.first_after(kPodTemplate, " PACKAGES=\"", "\""));
  for (const auto& line :
       texts_after(wheel.without_comments(kControllerFile), "'apt install ", "-&'")) {
    for (const auto& name : words_of(line)) names.push_back(name);
  }
  Strings debs;
  // SkyPilot accepts any variant of "netcat", and installs this one.
  for (const auto& name : names) add_once(debs, name == "netcat" ? "netcat-openbsd" : name);
  return debs;
}

}  // namespace

SkyRelease SkyRelease::read(const OpenBlob& wheel, const std::string& version) {
  const SkyWheel source{wheel, version};
  const std::string venv = source.first_after(kConstantsFile, " venv --seed {", ";");
  const Strings python = texts_after(venv, "--python ", " ");
  if (python.empty()) throw source.lacks("Python version", kConstantsFile);
  const char* catalog = source.text(kOldCatalogFile).empty() ? kConstantsFile : kOldCatalogFile;
  return {.version = version,
          .python = python[0],
          .as_of = source.as_of(),
          .pip = runtime_requirements(source, version),
          .debs = required_debs(source),
          .catalog_version = source.constant(catalog, "CATALOG_SCHEMA_VERSION"),
          .cpu_image_tag = source.constant(kCloudFile, "IMAGE_CPU"),
          .gpu_image_tag = source.constant(kCloudFile, "IMAGE_GPU")};
}

SkyRelease SkyRelease::from(const Notes& notes) {
  return {notes.text("version"),       notes.text("python"),       notes.text("as_of"),
          notes.list("pip"),           notes.list("debs"),         notes.text("catalog_version"),
          notes.text("cpu_image_tag"), notes.text("gpu_image_tag")};
}

Notes SkyRelease::notes() const {
  return {.texts = {{"version", version},
                    {"python", python},
                    {"as_of", as_of},
                    {"catalog_version", catalog_version},
                    {"cpu_image_tag", cpu_image_tag},
                    {"gpu_image_tag", gpu_image_tag}},
          .lists = {{"pip", pip}, {"debs", debs}}};
}

}  // namespace airgap
