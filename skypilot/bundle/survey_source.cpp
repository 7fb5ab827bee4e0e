#include <fmt/format.h>

#include <algorithm>

#include "bundler/images/pins.hpp"
#include "bundler/images/root.hpp"
#include "bundler/target.hpp"
#include "core/deb822.hpp"
#include "core/json.hpp"
#include "skypilot/bundle/sources.hpp"

namespace airgap {
namespace {

constexpr const char* kDpkgStatus = "var/lib/dpkg/status";

// Of a program, only its presence and its links count.
ImageRoot::Keep kept_for_survey(const std::string& path, std::uint64_t size_bytes) {
  constexpr std::uint64_t kMostBytes = 64UL << 20;
  const fs::path file{path};
  if (path == kDpkgStatus || path.starts_with("etc/sudoers")) {
    return size_bytes <= kMostBytes ? ImageRoot::Keep::Content : ImageRoot::Keep::Nothing;
  }
  const std::string name = file.filename();
  const bool counts =
      name.starts_with("python3") || name.starts_with("ld-musl-") || name.starts_with("libc-2.") ||
      has({"python", "pip", "libc.so.6", "bash", "sudo", "apt-get", "sshd", "rsync", "curl"}, name);
  return counts ? ImageRoot::Keep::Name : ImageRoot::Keep::Nothing;
}

// An image as its main process sees it.
class SurveyedImage {
 public:
  SurveyedImage(ImageRoot root, const Json& config) : root_(std::move(root)) {
    const Json settings =
        config.value("config", Json{}).is_object() ? config["config"] : Json::object();
    if (settings.value("User", Json{}).is_string())
      user_ = split(settings["User"].get<std::string>(), ':')[0];
    for (const auto& variable : settings.value("Env", Json{})) {
      const std::string text = variable.is_string() ? variable.get<std::string>() : "";
      if (text.starts_with("PATH=")) path_ = split(text.substr(5), ':');
    }
    // With /usr merged, either may be a link to the other.
    path_.insert(path_.end(), {"/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"});
  }

  std::string python() const {
    const std::string name = fs::path{program("python3").value_or("")}.filename();
    return name.starts_with("python3.") ? major_minor(name.substr(6)) : "";
  }

  std::string glibc() const {
    std::string version;
    for_each_paragraph(root_.read(kDpkgStatus).value_or(""), [&](std::string_view paragraph) {
      if (control_field(paragraph, "Package") == "libc6")
        version = major_minor(control_field(paragraph, "Version"));
    });
    if (!version.empty()) return version;
    // Up to 2.33, the library's file is named for its version.
    const std::string name = fs::path{root_.locate("usr/lib64/libc.so.6").value_or("")}.filename();
    if (name.empty()) return {};
    return name.starts_with("libc-") ? major_minor(name.substr(5)) : "2.34";
  }

  bool has_pip() const { return program("pip").has_value(); }

  Strings obstacles() const {
    Strings found;
    if (!program("bash")) found.emplace_back("it has no bash");
    if (std::ranges::any_of(root_.list("lib"),
                            [](const auto& path) { return contains(path, "ld-musl-"); }) &&
        glibc().empty()) {
      found.emplace_back("it has musl in place of glibc, which SkyPilot's runtime needs");
    }
    if (!has({"", "root", "0"}, user_) && !has_sudo()) {
      found.push_back(fmt::format("it runs as '{}', and has no sudo without a password", user_));
    }
    for (const char* name : {"sshd", "rsync", "curl"}) {
      if (!program(name) && !program("apt-get")) {
        found.push_back(fmt::format("it has no {}, and no apt to install it with", name));
      }
    }
    return found;
  }

 private:
  std::optional<std::string> program(const std::string& name) const {
    for (const auto& folder : path_) {
      if (auto found = root_.locate(folder + "/" + name)) return found;
    }
    return {};
  }

  bool has_sudo() const {
    Strings files = root_.list("etc/sudoers.d");
    files.emplace_back("etc/sudoers");
    return program("sudo") && std::ranges::any_of(files, [&](const std::string& file) {
             return std::ranges::any_of(
                 lines_of(root_.read(file).value_or("")), [](const auto& line) {
                   return contains(line.substr(0, line.find('#')), "NOPASSWD");
                 });
           });
  }

  ImageRoot root_;
  std::string user_;
  Strings path_;
};

class SurveySource : public Source {
 public:
  SurveySource(const Job& job, WantedList images)
      : Source(kSurveySource, job), wanted_(std::move(images)) {
    supply().restore = [&job](const std::vector<Pin>& pins) { restore_images(job, pins); };
  }

  Strings builds_on() const override { return {"images"}; }

  std::optional<Question> question(const Sections& earlier) override {
    if (wanted_.empty() || !earlier.contains("images")) return {};
    images_ = earlier.at("images");
    Question question;
    for (const auto& image : wanted_) {
      const Pin* pin = pin_named(image.text);
      question.asked.push_back(image.text +
                               (pin != nullptr ? " " + pin->blob.digest.short_hex() : ""));
    }
    return Question{as_set(question.asked)};
  }

  void resolve(const Section& /*old*/, Section& section) override {
    Strings done;
    for (const auto& wanted : wanted_) {
      const Pin* pin = pin_named(wanted.text);
      if (pin == nullptr || has(done, wanted.text)) continue;
      done.push_back(wanted.text);
      const SurveyedImage image = open(*pin);
      section.notes.lists["images"].push_back(
          join({wanted.text, image.python(), image.glibc(), image.has_pip() ? "pip" : ""}, ","));
      for (const auto& obstacle : image.obstacles()) {
        section.notes.lists["obstacles"].push_back(
            fmt::format("SkyPilot cannot run in {}: {}", wanted.text, obstacle));
      }
    }
  }

  void publish(const Section& section, Manifest& /*manifest*/) override {
    for (const auto& obstacle : section.notes.list("obstacles")) {
      job().progress.warn(obstacle + ". Add that to the image, or choose another");
    }
  }

 private:
  const Pin* pin_named(const std::string& written) const {
    const auto found = std::ranges::find_if(
        images_.pins, [&](const Pin& pin) { return answers_to(pin, written); });
    return found == images_.pins.end() ? nullptr : &*found;
  }

  SurveyedImage open(const Pin& image) {
    const std::vector<Pin> layers = layers_of(image, images_, supply());
    supply().require(layers);
    step("reading " + name_in(image).text());
    ImageRoot root;
    for (const auto& layer : layers)
      root.lay_over({supply().open(layer), layer.label(), kept_for_survey});
    const auto document =
        OciDocument::parse(supply().read(manifests_of(image, images_).back()), image.label());
    const Pin& config = part_in(images_, document.config.value_or(Blob{}).digest);
    const Json json = Json::parse(supply().read(config), nullptr, false);
    return {std::move(root), json.is_object() ? json : Json::object()};
  }

  WantedList wanted_;
  Section images_;
};

}  // namespace

std::unique_ptr<Source> make_survey_source(const Job& job, WantedList images) {
  return std::make_unique<SurveySource>(job, std::move(images));
}

ImageSurvey survey_of(const Section& surveys, const std::string& image) {
  for (const auto& line : surveys.notes.list("images")) {
    const Strings fields = split(line, ',');
    if (fields.size() == 4 && fields[0] == image) return {fields[1], fields[2], !fields[3].empty()};
  }
  return {};
}

}  // namespace airgap
