#include "bundler/apt/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/target.hpp"
#include "core/deb822.hpp"

namespace airgap {
namespace {

// In the order that apt asks for them.
constexpr std::array kCompressions{".xz", ".bz2", ".lzma", ".gz", ".lz4", ".zst", ""};

// With a final slash, unless it is empty.
std::string folder_of(const AptSuite& suite) {
  if (!suite.components.empty()) return "dists/" + suite.suite + "/";
  const std::string folder{trim(fs::path{suite.suite}.lexically_normal().native(), "/")};
  return folder == "." || folder.empty() ? "" : folder + "/";
}

// A pin's name is its path on the mirror, less "/apt/".
std::string name_prefix(const AptSuite& suite) { return suite.mirror_path().substr(5) + "/"; }
std::string keyring_name(const AptSuite& suite) {
  return name_prefix(suite) + folder_of(suite) + "(keyring)";
}

// A local repository is served under its path, less any way up to it.
std::string upstream_of(const std::string& location) {
  if (is_web_url(location)) return location;
  Strings parts = split(location, '/');
  std::erase_if(parts, [](const std::string& part) { return trim(part, ".").empty(); });
  return parts.empty() ? "repository" : percent_encode_path(join(parts, "/"));
}

// The OS named by a distribution's own Release file. Empty for a third-party repository.
std::string os_of(const std::string& release) {
  const Strings origin = words_of(lower(control_field(release, "Origin")));
  if (origin.empty() || (origin[0] != "debian" && origin[0] != "ubuntu")) return {};
  const std::string codename = split(control_field(release, "Codename"), '-').at(0);
  if (std::string os = os_with_codename(codename); !os.empty()) return os;
  const std::string version = control_field(release, "Version");
  if (version.empty()) return codename.empty() ? "" : origin[0] + "-" + codename;
  return origin[0] + "-" +
         version.substr(0, version.find_first_of(origin[0] == "debian" ? ".-" : " "));
}

class SuiteFetcher {
 public:
  SuiteFetcher(const AptEntry& entry, const Job& job, Supply& supply, int attempts,
               const std::vector<PinnedSuite>& settled)
      : entry_(entry), job_(job), supply_(supply), attempts_(attempts) {
    const auto path = path_in_url(entry.uri);
    result_.location = path ? job.paths.portable(*path) : public_url(entry.uri);
    result_.suite = {upstream_of(result_.location), entry.suite, entry.components};
    result_.check_valid_until = entry.check_valid_until;
    result_.origin = entry.origin;
    const auto same =
        std::ranges::find(settled, keyring_name(result_.suite),
                          [](const PinnedSuite& other) { return keyring_name(other.suite); });
    if (same != settled.end()) settled_ = &*same;
  }

  PinnedSuite fetch(const std::string& keys) {
    if (!entry_.trusted) {
      result_.suite.keyring = job_.depot.add_bytes(keys);
      result_.pins.push_back({.kind = ArtifactKind::Index,
                              .name = keyring_name(result_.suite),
                              .blob = *result_.suite.keyring});
    }
    fetch_release();
    check_os();
    const std::string architecture = debian_architecture(job_.target);
    if (entry_.components.empty()) fetch_list("Packages");
    for (const auto& component : entry_.components) {
      const bool has_all = offers_all() && fetch_listed(component + "/binary-all/Packages");
      const std::string list = fmt::format("{}/binary-{}/Packages", component, architecture);
      if (!has_all || is_listed(list)) fetch_list(list);
      if (entry_.with_translations) fetch_listed(component + "/i18n/Translation-en");
    }
    return std::move(result_);
  }

 private:
  Error refuse(Code code, std::string_view why, std::string remedy) const {
    return {code, entry_.origin.says(fmt::format("{} {} {}", result_.location, entry_.suite, why)),
            std::move(remedy)};
  }

  // False when the repository has no such file.
  bool fetch_file(const std::string& name, const std::optional<Blob>& expected = {}) {
    const std::string path = folder_of(result_.suite) + name;
    Pin pin{.kind = ArtifactKind::Index, .name = name_prefix(result_.suite) + path};
    if (settled_ != nullptr) {
      const auto same = std::ranges::find(settled_->pins, pin.name, &Pin::name);
      if (same != settled_->pins.end()) {
        result_.pins.push_back(*same);
        return true;
      }
      // The Release file is already pinned, so only a file that it lists can be added.
      if (!expected) return false;
    }
    Strings places{path};
    if (expected) {
      pin.blob = *expected;
      // The by-hash path stays valid while the repository is being updated.
      if (by_hash_) places.insert(places.begin(), result_.by_hash_path_of(pin));
    }
    for (const auto& place : places) {
      result_.locate(pin, place);
      if (const auto blob = obtain(pin, expected)) {
        pin.blob = *blob;
        result_.pins.push_back(pin);
        return true;
      }
    }
    return false;
  }

  std::optional<Blob> obtain(const Pin& pin, const std::optional<Blob>& expected) {
    if (pin.url.empty()) {
      const fs::path file = job_.paths.base_dir() / pin.path;
      if (!fs::is_regular_file(file)) return {};
      return job_.depot.add_file(file);
    }
    const Download download =
        expected ? Download{pin.url, expected->digest, expected->size_bytes} : Download{pin.url};
    const Fetched fetched = supply_.fetch({download}, attempts_)[0];
    // A bucket answers 403 for what it lacks. If that is a refusal, Release gets it too.
    if (fetched.absent || (fetched.status == 403 && pin.name.ends_with("/InRelease"))) return {};
    return fetched.value();
  }

  void fetch_release() {
    if (fetch_file("InRelease")) {
      release_ = supply_.read(result_.pins.back());
    } else if (fetch_file("Release")) {
      release_ = supply_.read(result_.pins.back());
      fetch_file("Release.gpg");
    } else if (!entry_.trusted) {
      throw refuse(Code::DownloadFailed, "has no Release file", "check the address and the suite");
    }
    by_hash_ = control_field(release_, "Acquire-By-Hash") == "yes";
    for (const auto& line : lines_of(control_field(release_, "SHA256"))) {
      const Strings words = words_of(line);
      if (words.size() != 3) continue;
      if (const auto digest = Digest::parse(words[0])) {
        listed_[words[2]] = {*digest, parse_number(words[1]).value_or(0)};
      }
    }
  }

  void check_os() const {
    const std::string& target = job_.target.os;
    const std::string os = os_of(release_);
    // A derived distribution takes its parent's suites, under a name of its own.
    const bool comparable = target.starts_with("debian-") || target.starts_with("ubuntu-");
    if (os.empty() || !comparable || os == target) return;
    if (target.ends_with("-" + split(control_field(release_, "Codename"), '-').at(0))) return;
    throw refuse(Code::Config, fmt::format("is for {}, but the target is {}", os, target),
                 "make target.os and target.apt_sources agree");
  }

  // Debian lists binary-all, but repeats its packages in every other list and tells apt so.
  bool offers_all() const {
    const Strings architectures = words_of(control_field(release_, "Architectures"));
    return (architectures.empty() || has(architectures, "all")) &&
           control_field(release_, "No-Support-for-Architecture-all") != "Packages";
  }

  bool is_listed(const std::string& name) const {
    return std::ranges::any_of(kCompressions,
                               [&](const char* ending) { return listed_.contains(name + ending); });
  }

  bool fetch_listed(const std::string& name) {
    return std::ranges::any_of(kCompressions, [&](const char* ending) {
      const auto found = listed_.find(name + ending);
      return found != listed_.end() && fetch_file(found->first, found->second);
    });
  }

  void fetch_list(const std::string& name) {
    const bool unlisted = entry_.trusted && listed_.empty();
    if (unlisted ? std::ranges::any_of(
                       kCompressions, [&](const char* ending) { return fetch_file(name + ending); })
                 : fetch_listed(name)) {
      return;
    }
    throw refuse(Code::Config, "has no " + name,
                 "check the component, or name a repository for this architecture in "
                 "target.apt_sources");
  }

  const AptEntry& entry_;
  const Job& job_;
  Supply& supply_;
  int attempts_;
  const PinnedSuite* settled_ = nullptr;
  PinnedSuite result_;
  std::string release_;
  std::map<std::string, Blob> listed_;
  bool by_hash_ = false;
};

}  // namespace

std::string PinnedSuite::path_of(const Pin& pin) const {
  return pin.name == keyring_name(suite) ? "" : pin.name.substr(name_prefix(suite).size());
}

const Pin* PinnedSuite::keyring() const {
  const auto found = std::ranges::find(pins, keyring_name(suite), &Pin::name);
  return found == pins.end() ? nullptr : &*found;
}

bool PinnedSuite::is_package_list(const Pin& pin) {
  return fs::path{pin.name}.stem() == "Packages";
}

std::string PinnedSuite::by_hash_path_of(const Pin& pin) const {
  return fs::path{path_of(pin)}.parent_path() / "by-hash/SHA256" / pin.blob.digest.hex();
}

void PinnedSuite::locate(Pin& pin, const std::string& path) const {
  if (is_web_url(location)) {
    pin.url = location + "/" + percent_encode_path(path);
  } else {
    pin.path = (fs::path{location} / path).lexically_normal();
  }
}

std::string debian_architecture(const Target& target) {
  return target.arch == "x86_64" ? "amd64" : "arm64";
}

PinnedSuite pin_suite(const AptEntry& entry, const std::string& keys, const Job& job,
                      Supply& supply, int attempts, const std::vector<PinnedSuite>& settled) try {
  return SuiteFetcher{entry, job, supply, attempts, settled}.fetch(keys);
} catch (const Error& error) {
  // The repository may have been updated between its Release file and its lists.
  if (error.code != Code::HashMismatch) throw;
  return SuiteFetcher{entry, job, supply, attempts, settled}.fetch(keys);
}

void write_suites(const std::vector<PinnedSuite>& suites, Section& section) {
  for (const auto& pinned : suites) {
    const std::string& location = pinned.location;
    Strings words{is_web_url(location) ? location : percent_encode_path(location),
                  pinned.suite.suite};
    words.insert(words.end(), pinned.suite.components.begin(), pinned.suite.components.end());
    section.notes.lists["suites"].push_back(join(words, " "));
    section.pins.insert(section.pins.end(), pinned.pins.begin(), pinned.pins.end());
  }
}

std::vector<PinnedSuite> read_suites(const Section& section) {
  std::vector<PinnedSuite> suites;
  for (const auto& line : section.notes.list("suites")) {
    const Strings words = words_of(line);
    if (words.size() < 2) continue;
    PinnedSuite& pinned = suites.emplace_back();
    pinned.location = is_web_url(words[0]) ? words[0] : percent_decode(words[0]);
    pinned.suite = {upstream_of(pinned.location), words[1], {words.begin() + 2, words.end()}};

    const std::string prefix = name_prefix(pinned.suite) + folder_of(pinned.suite);
    for (const auto& pin : section.pins) {
      if (pin.kind != ArtifactKind::Index || !pin.name.starts_with(prefix)) continue;
      // Another suite's folder may lie inside this one's.
      const std::string rest = pin.name.substr(prefix.size());
      const std::string component =
          rest.substr(0, std::min(rest.find("/binary-"), rest.find("/i18n/")));
      if (contains(rest, "/") && !has(pinned.suite.components, component)) continue;
      if (!has(split(pin.name, '/'), "..")) pinned.pins.push_back(pin);
    }
    if (const Pin* keyring = pinned.keyring()) pinned.suite.keyring = keyring->blob;
  }
  return suites;
}

}  // namespace airgap
