#include "bundler/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/images/local.hpp"
#include "bundler/images/pins.hpp"
#include "bundler/images/skopeo.hpp"

namespace airgap {
namespace {

struct ImageEntry {
  std::optional<ImageName> name;  // Absent for all the images of a local entry.
  std::string written_name;
  std::string transport;  // Empty for a registry.
  fs::path path;
  Origin origin;
  bool listed = true;  // In bundle.images, as against kubeadm's and the manifests'.
};

// A name, and the pins of what it leads to: the image's own, then its parts.
struct Found {
  ImageName name;
  std::vector<Pin> pins;
  const ImageEntry* entry;

  const Digest& digest() const { return pins.at(0).blob.digest; }
};

ImageName parse_name(const std::string& text, const Origin& origin) {
  if (const auto name = ImageName::parse(text)) return name->or_latest();
  throw Error{Code::Config,
              origin.says(fmt::format("'{}' is not an image's name", without_secrets(text))),
              "write [REGISTRY/]REPOSITORY[:TAG][@sha256:HEX] with the repository in lower case, "
              "docker-archive:FILE[:NAME] or oci:FOLDER[:NAME]"};
}

class ImagesSource : public Source {
 public:
  explicit ImagesSource(const Job& job) : Source("images", job) {
    supply().restore = [&job](const std::vector<Pin>& pins) { restore_images(job, pins); };
    for (const auto& wanted : job.request.images) listed_.push_back(read_entry(wanted));
  }

  Strings builds_on() const override { return {"kubernetes"}; }

  std::optional<Question> question(const Sections& earlier) override {
    entries_ = listed_;
    Question question{.given = {"arch " + job().target.arch}};
    for (const auto& entry : listed_) {
      const std::string name = entry.name ? entry.name->text() : "";
      if (entry.transport.empty()) {
        question.asked.push_back(name);
        continue;
      }
      const std::string path = job().paths.portable(entry.path);
      question.asked.push_back(entry.transport + path + (name.empty() ? "" : ":" + name));
      step("checking " + path);
      const fs::path file = fs::is_directory(entry.path) ? entry.path / "index.json" : entry.path;
      question.given.push_back(path + " " + oci_digest(job().depot.add_local(file).digest));
    }
    if (const auto& kubernetes = job().request.kubernetes;
        kubernetes && earlier.contains("kubernetes")) {
      const Origin& origin = kubernetes->version.origin;
      for (const auto& text : earlier.at("kubernetes").notes.list("images")) {
        entries_.push_back({.name = parse_name(text, origin), .origin = origin, .listed = false});
        question.given.push_back("image " + text);
      }
    }
    if (entries_.empty()) return {};
    return Question{as_set(question.asked), as_set(question.given)};
  }

  void resolve(const Section& old, Section& section) override {
    // The first entry that claims a tag gets it: local images, then tags resolved by the registry,
    // then tags written beside a digest.
    std::ranges::sort(entries_, {}, [](const ImageEntry& entry) {
      return std::tuple{entry.transport.empty(),
                        entry.name && entry.name->digest,
                        entry.name ? entry.name->text() : "",
                        entry.path,
                        !entry.listed,
                        entry.origin.line};
    });
    for (const auto& entry : entries_) {
      try {
        if (entry.transport.empty()) {
          find_in_registry(entry, entry.name.value_or(ImageName{}), old);
        } else {
          find_locally(entry);
        }
      } catch (Error& error) {
        if (error.code != Code::Interrupted) error.cause = entry.origin.says(error.cause);
        throw;
      }
    }
    std::set<Digest> parts;
    for (auto& found : found_) {
      if (listed_digests_.contains(found.digest())) found.pins[0].notes.texts["listed"] = "yes";
      for (const auto& pin : found.pins) {
        if (pin.kind == ArtifactKind::Image || parts.insert(pin.blob.digest).second)
          section.pins.push_back(pin);
      }
    }
  }

  void publish(const Section& section, Manifest& manifest) override {
    publish_images(section, supply(), manifest);
  }

 private:
  ImageEntry read_entry(const Wanted& wanted) const {
    ImageEntry entry{.written_name = wanted.text, .origin = wanted.origin};
    if (wanted.text.starts_with(kFromRegistry)) entry.written_name.erase(0, kFromRegistry.size());
    for (const std::string transport : {"docker-archive:", "oci-archive:", "oci:"}) {
      if (!wanted.text.starts_with(transport)) continue;
      const std::string rest = wanted.text.substr(transport.size());
      const std::size_t colon = rest.find(':');
      entry.transport = transport;
      entry.path =
          job().paths.existing({rest.substr(0, colon), wanted.origin}, job().paths.base_dir());
      if (!fs::is_regular_file(entry.path) && !fs::is_regular_file(entry.path / "index.json")) {
        throw Error{Code::Config,
                    wanted.origin.says(fmt::format("'{}' is neither a tar nor an OCI layout",
                                                   rest.substr(0, colon))),
                    "name the file from 'docker save', or the folder that has index.json"};
      }
      if (colon == std::string::npos) return entry;
      entry.written_name = rest.substr(colon + 1);
    }
    entry.name = parse_name(entry.written_name, wanted.origin);
    return entry;
  }

  void warn_of_lost_digest(const ImageEntry& entry, const ImageName& name,
                           const Found& saved) const {
    job().progress.warn(entry.origin.says(fmt::format(
        "{} is pinned by digest, but '{}' does not keep an image's digest: there it is {}. Use "
        "the tag, or save it with 'skopeo copy --all --preserve-digests' as an OCI layout",
        name.text(), job().paths.portable(saved.entry->path), oci_digest(saved.digest()))));
  }

  void find_locally(const ImageEntry& entry) {
    const LocalImages& local = opened_.try_emplace(entry.path, job(), entry.path).first->second;
    for (const auto& image : local.select(entry.name, entry.written_name)) {
      const ImageName name = image.name.value_or(ImageName{});
      const Found found{name,
                        pin_image(job(), name, image.top, job().paths.portable(entry.path),
                                  [&](const Blob& part, const Digest&) { local.offer(part); }),
                        &entry};
      if (entry.name && entry.name->digest.value_or(found.digest()) != found.digest()) {
        if (entry.transport != "docker-archive:") {
          throw Error{
              Code::HashMismatch,
              fmt::format("'{}' has {} there", entry.written_name, oci_digest(found.digest())),
              "correct the digest, or leave it out"};
        }
        warn_of_lost_digest(entry, *entry.name, found);
      }
      for (const auto& pin : found.pins) {
        local.offer(pin.blob);
        if (job().depot.has(pin.blob)) continue;
        throw Error{Code::Config,
                    fmt::format("in '{}', {} of {} is missing or damaged", pin.notes.text("from"),
                                oci_digest(pin.blob.digest), name.text()),
                    "save the image again"};
      }
      add(found);
    }
  }

  void find_in_registry(const ImageEntry& entry, const ImageName& name, const Section& old) {
    const Found* saved = nullptr;
    for (const auto& found : found_) {
      if (found.name.place() != name.place()) continue;
      if (name.digest ? found.digest() == name.digest : found.name.tag == name.tag) {
        // A digest alone needs no pin of its own, as every image is served under its digest.
        add({name.tag.empty() ? found.name : name, found.pins, &entry});
        return;
      }
      if (name.digest && found.entry->transport == "docker-archive:" &&
          (name.tag.empty() || name.tag == found.name.tag)) {
        saved = &found;
      }
    }
    if (saved != nullptr) warn_of_lost_digest(entry, name, *saved);
    try {
      const auto obtain = [&](const Blob& part, const Digest& manifest) {
        const ImageName exact{name.registry, name.repository, "", manifest};
        if (part.digest == manifest) {
          pull_manifest(job(), exact);
        } else {
          pull_config(job(), exact);
        }
      };
      const Blob top = top_of(name, old);
      add({name, pin_image(job(), name, top, "", obtain), &entry});
    } catch (const Error& error) {
      // An image is often in an archive because the head cannot get it from its registry.
      if (saved == nullptr ||
          (error.code != Code::DownloadFailed && error.code != Code::Unsolvable)) {
        throw;
      }
      job().progress.warn(entry.origin.says("leaving out that digest: " + error.cause));
    }
  }

  Blob top_of(const ImageName& name, const Section& old) const {
    for (const auto& pin : old.pins) {
      if (pin.kind != ArtifactKind::Image || pin.name != name.place()) continue;
      if (pin.blob.digest == name.digest) return pin.blob;
      if (!name.digest && pin.version == name.tag && !job().moves(pin) &&
          pin.notes.text("from").starts_with(kFromRegistry) &&
          pin.notes.text("by_digest").empty()) {
        return pin.blob;
      }
    }
    step("resolving " + name.text());
    if (const auto top = pull_manifest(job(), name)) return *top;
    throw Error{
        Code::Unsolvable, fmt::format("the registry has no image {}", name.text()),
        fmt::format("check the name; 'skopeo list-tags docker://{}' lists the tags", name.place())};
  }

  void add(Found found) {
    if (found.entry->listed) listed_digests_.insert(found.digest());
    const auto holder = [&] {
      return std::ranges::find_if(found_, [&](const Found& other) {
        return other.name.place() == found.name.place() && other.name.tag == found.name.tag &&
               (!other.name.tag.empty() || other.digest() == found.digest());
      });
    };
    if (const auto other = holder(); other != found_.end() && other->digest() != found.digest()) {
      if (!found.name.digest) {
        throw Error{Code::Config,
                    fmt::format("'{}' and '{}' hold different images named {}",
                                job().paths.portable(other->entry->path),
                                job().paths.portable(found.entry->path), found.name.text()),
                    "leave one out, or tag it differently"};
      }
      found.name.tag.clear();
    }
    if (holder() != found_.end()) return;
    found.pins[0].version = found.name.tag.empty() ? oci_digest(found.digest()) : found.name.tag;
    if (found.entry->transport.empty() && found.name.digest) {
      found.pins[0].notes.texts["by_digest"] = "yes";
    }
    found_.push_back(std::move(found));
  }

  std::vector<ImageEntry> listed_, entries_;
  std::map<fs::path, LocalImages> opened_;
  std::vector<Found> found_;
  std::set<Digest> listed_digests_;
};

}  // namespace

std::unique_ptr<Source> make_images_source(const Job& job) {
  return std::make_unique<ImagesSource>(job);
}

}  // namespace airgap
