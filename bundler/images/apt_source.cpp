// The apt list again, for each listed image: against its own sources and installed packages.
#include <fmt/format.h>

#include <algorithm>

#include "bundler/apt/debs.hpp"
#include "bundler/apt/keyring.hpp"
#include "bundler/images/pins.hpp"
#include "bundler/images/root.hpp"

namespace airgap {
namespace {

constexpr const char* kStatus = "var/lib/dpkg/status";
constexpr int kAttemptsForAnImage = 2;

bool matters_to_apt(const std::string& path, std::uint64_t size_bytes) {
  constexpr std::uint64_t kMostBytes = 1UL << 20;
  if (path == kStatus) return size_bytes <= 64 * kMostBytes;
  return size_bytes <= kMostBytes &&
         (path.starts_with("etc/apt/") || contains(path, "/keyrings/") ||
          has({".gpg", ".asc", ".pgp"}, fs::path{path}.extension().native()));
}

ImageRoot::Keep kept_for_apt(const std::string& path, std::uint64_t size_bytes) {
  return matters_to_apt(path, size_bytes) ? ImageRoot::Keep::Content : ImageRoot::Keep::Nothing;
}

// The content of apt's main file of a kind and of its parts, by path.
std::map<std::string, std::string> apt_files(const ImageRoot& root, const std::string& main,
                                             const Strings& extensions) {
  Strings paths = root.list("etc/apt/" + main + ".d");
  std::erase_if(paths,
                [&](const fs::path& path) { return !has(extensions, path.extension().native()); });
  paths.push_back("etc/apt/" + main);
  std::map<std::string, std::string> files;
  for (const auto& path : paths) {
    if (const auto content = root.read(path)) files[path] = *content;
  }
  return files;
}

// A list of mirrors is a file of the image's, which must not be looked for on the head.
std::string with_mirrors(std::string text, const ImageRoot& root) {
  for (const auto& word : words_of(text)) {
    if (!word.starts_with("mirror+file:")) continue;
    const fs::path list = path_in_url(word.substr(word.find('+') + 1)).value_or("");
    const Strings urls = words_of(root.read(list).value_or(""));
    const auto url = std::ranges::find_if(urls, is_web_url);
    text = replace_all(text, word, url != urls.end() ? *url : "unlisted:" + list.string());
  }
  return text;
}

// `apt-get update` also asks for the English descriptions, unless the image turns that off.
bool wants_translations(const ImageRoot& root) {
  return std::ranges::none_of(apt_files(root, "apt.conf", {"", ".conf"}), [](const auto& file) {
    return contains(file.second, "Acquire::Languages \"none\"");
  });
}

bool is_image_listed(const Pin& pin) {
  return pin.kind == ArtifactKind::Image && pin.notes.text("listed") == "yes";
}

class ImageAptSource : public Source {
 public:
  explicit ImageAptSource(const Job& job) : Source("image-apt", job), any_os_(job) {
    if (!is_wanted()) return;
    any_os_.target.os.clear();
    supply().restore = [&job](const std::vector<Pin>& pins) { restore_images(job, pins); };
    machine_ = std::make_unique<MachineApt>();
    machine_->learn_access(supply().access);
    // The index files that are shared with the blades come from the blades' upstreams.
    for (const auto& source : job.request.apt_sources) supply().access.learn_from(source.text);
  }

  Strings builds_on() const override { return {"apt", "images"}; }

  std::optional<Question> question(const Sections& earlier) override {
    if (!is_wanted() || !earlier.contains("images")) return {};
    images_ = earlier.at("images");
    Question question{.given = {"arch " + job().target.arch}};
    for (const auto& package : job().request.apt) question.asked.push_back(package.text);
    for (const auto& [image, packages] : job().request.image_apt) {
      for (const auto& package : packages) question.asked.push_back(package.text + " in " + image);
    }
    for (const auto& pin : images_.pins) {
      if (is_image_listed(pin)) {
        question.given.push_back(pin.label() + " " + pin.blob.digest.short_hex());
      }
    }
    blade_suites_ = read_suites(earlier.contains("apt") ? earlier.at("apt") : Section{});
    for (const auto& pinned : blade_suites_) {
      for (const auto& pin : pinned.pins) {
        if (&pin == pinned.keyring()) continue;
        question.given.push_back(pin.label() + " " + pin.blob.digest.short_hex());
      }
    }
    return Question{as_set(question.asked), as_set(question.given)};
  }

  void resolve(const Section& old, Section& section) override {
    const bool stay =
        !old.pins.empty() && has(old.question.given, "arch " + job().target.arch) &&
        std::ranges::none_of(old.pins, [&](const Pin& pin) { return job().moves(pin); });
    const Section blank = section;
    resolve_all(stay ? read_suites(old) : std::vector<PinnedSuite>{}, section);
    // As for the blades, new indexes are taken when the locked ones cannot supply something.
    if (stay && !std::ranges::includes(as_set(old.notes.list("left_out")), as_set(left_out_))) {
      section = blank;
      resolve_all({}, section);
    }
  }

  void publish(const Section& section, Manifest& manifest) override {
    for (const auto& line : section.notes.list("left_out")) job().progress.warn(line);
    publish_suites(section, supply(), manifest);
  }

 private:
  bool is_wanted() const {
    const BundleRequest& request = job().request;
    return !request.images.empty() && !(request.apt.empty() && request.image_apt.empty());
  }

  // Those that only this image gets, under any of its names.
  WantedList own_packages(const Pin& image) const {
    WantedList packages;
    for (const auto& [written, list] : job().request.image_apt) {
      if (std::ranges::any_of(images_.pins, [&, &name = written](const Pin& pin) {
            return pin.blob == image.blob && answers_to(pin, name);
          })) {
        packages.insert(packages.end(), list.begin(), list.end());
      }
    }
    return packages;
  }

  void resolve_all(const std::vector<PinnedSuite>& kept, Section& section) {
    settled_ = blade_suites_;
    settled_.insert(settled_.end(), kept.begin(), kept.end());
    left_out_.clear();
    std::set<Blob> done;
    for (const auto& image : images_.pins) {
      if (!is_image_listed(image) || !done.insert(image.blob).second) continue;
      image_ = name_in(image).text();
      own_ = own_packages(image);
      if (!own_.empty() || !job().request.apt.empty()) resolve_for(root_of(image), section);
    }
    section.notes.lists["suites"] = as_set(section.notes.list("suites"));
    section.notes.lists["left_out"] = left_out_;
    section.sort_pins();
    const auto key = [](const Pin& pin) { return std::tie(pin.kind, pin.name, pin.blob); };
    section.pins.erase(std::ranges::unique(section.pins, {}, key).begin(), section.pins.end());
  }

  ImageRoot root_of(const Pin& image) {
    const std::vector<Pin> layers = layers_of(image, images_, supply());
    supply().require(layers);
    step("reading " + image_);
    ImageRoot root;
    for (const auto& layer : layers) {
      const bool read = layers_.contains(layer.blob) || attempt("its packages", [&] {
                          layers_[layer.blob] =
                              ImageRoot{supply().open(layer), layer.label(), kept_for_apt};
                        });
      if (!read) return {};
      root.lay_over(layers_.at(layer.blob));
    }
    return root;
  }

  void leave_out(std::string_view what, std::string_view why) {
    add_once(left_out_,
             fmt::format("in pods of {}, apt will lack {}: {}", image_, what, trim(why)));
  }

  // Whether it worked. A fault of the image's or of its upstreams' is only noted.
  bool attempt(std::string_view what, const std::function<void()>& body) try {
    body();
    return true;
  } catch (const Error& error) {
    constexpr std::array kOurs{Code::Interrupted, Code::DiskFull, Code::Io, Code::ToolMissing};
    if (std::ranges::find(kOurs, error.code) != kOurs.end()) throw;
    leave_out(what, error.cause);
    return false;
  }

  std::vector<AptEntry> sources_in(const ImageRoot& root) {
    std::vector<AptEntry> entries;
    const TempDir folder{job().scratch};
    for (const auto& file : apt_files(root, "sources.list", {".list", ".sources"})) {
      const fs::path copy = folder / fs::path{file.first}.filename();
      write_file(copy, with_mirrors(file.second, root));
      attempt("a source", [&] { read_sources_file(copy, "/" + file.first, entries); });
    }
    keep_entries_for(debian_architecture(job().target), entries);
    // A repository inside the image needs no mirror.
    std::erase_if(entries,
                  [](const AptEntry& entry) { return path_in_url(entry.uri).has_value(); });
    for (auto& entry : entries) entry.with_translations = wants_translations(root);
    return entries;
  }

  static std::string keys_in(const ImageRoot& root, const AptEntry& entry) {
    return keys_for(
        entry, [&](const std::string& path) { return root.read(path).value_or(""); },
        [&] {
          std::string keys;
          for (const auto& file : apt_files(root, "trusted.gpg", {".gpg", ".asc"})) {
            keys += binary_keys(file.second);
          }
          return keys;
        });
  }

  std::vector<PinnedSuite> suites_of(const ImageRoot& root) {
    std::vector<PinnedSuite> suites;
    for (const auto& entry : sources_in(root)) {
      const std::string what = fmt::format("{} {}", public_url(entry.uri), entry.suite);
      if (!entry.uri.starts_with("http://")) {
        leave_out(what, "the mirror can stand in only for a plain http:// source");
        continue;
      }
      supply().access.learn_from(entry.uri);
      attempt(what, [&] {
        suites.push_back(pin_suite(entry, keys_in(root, entry), any_os_, supply(),
                                   kAttemptsForAnImage, settled_));
        settled_.push_back(suites.back());
      });
    }
    return suites;
  }

  void resolve_for(const ImageRoot& root, Section& section) {
    AptState state{.status = root.read(kStatus).value_or("")};
    if (state.status.empty()) return;
    for (const auto& file : apt_files(root, "preferences", {"", ".pref"})) {
      state.preferences += file.second + "\n\n";
    }
    std::vector<PinnedSuite> suites = suites_of(root);
    step("resolving for " + image_);
    while (!suites.empty()) {
      const AptGet apt{job(), supply(), *machine_, suites, state};
      if (!accept(apt, suites)) continue;
      attempt("its packages", [&] {
        const std::vector<Pin> debs = pin_debs(debs_from(apt), suites, supply());
        section.pins.insert(section.pins.end(), debs.begin(), debs.end());
      });
      break;
    }
    // The pod checks signatures with the keys that it has.
    for (auto& pinned : suites) {
      if (const Pin* keyring = pinned.keyring()) {
        pinned.pins.erase(pinned.pins.begin() + (keyring - pinned.pins.data()));
      }
    }
    write_suites(suites, section);
  }

  bool accept(const AptGet& apt, std::vector<PinnedSuite>& suites) {
    for (std::size_t at = 0; at < suites.size(); ++at) {
      if (const auto refusal = apt.refusal_of(at)) {
        leave_out(suites[at].location + " " + suites[at].suite.suite, *refusal);
        suites.erase(suites.begin() + static_cast<std::ptrdiff_t>(at));
        return false;
      }
    }
    return true;
  }

  // A pod's apt sees the whole index and picks for itself. So this covers the usual ways to ask:
  // each package alone and all at once, with what they recommend and without.
  std::vector<AptGet::Deb> debs_from(const AptGet& apt) {
    std::vector<AptGet::Deb> debs;
    const auto take = [&](const WantedList& packages, const std::vector<AptGet::Recommends>& ways) {
      for (const auto recommends : ways) {
        try {
          const auto more = apt.closure(packages, recommends);
          debs.insert(debs.end(), more.begin(), more.end());
        } catch (const Error& error) {
          if (error.code != Code::Unsolvable) throw;
          leave_out(packages.size() == 1 ? "'" + packages[0].text + "'" : "the list as a whole",
                    error.cause.substr(error.cause.find('\n') + 1));
          return false;
        }
      }
      return true;
    };
    const std::vector both{AptGet::Recommends::No, AptGet::Recommends::Yes};
    WantedList available;
    for (const auto& package : job().request.apt) {
      if (take({package}, both)) available.push_back(package);
    }
    if (available.size() > 1) take(available, both);
    // These are alternatives in part, and are asked for only where the mirror's options hold.
    for (const auto& package : own_) take({package}, {AptGet::Recommends::No});
    return debs;
  }

  Job any_os_;  // An image's suites need not be the target's.
  std::unique_ptr<MachineApt> machine_;
  Section images_;
  std::vector<PinnedSuite> blade_suites_, settled_;
  std::map<Blob, ImageRoot> layers_;
  std::string image_;  // The one being resolved for.
  WantedList own_;
  Strings left_out_;
};

}  // namespace

std::unique_ptr<Source> make_image_apt_source(const Job& job) {
  return std::make_unique<ImageAptSource>(job);
}

}  // namespace airgap
