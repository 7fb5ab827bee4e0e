#include "bundler/apt/debs.hpp"

#include <fmt/format.h>

#include "bundler/apt/ties.hpp"
#include "bundler/archive.hpp"
#include "core/deb822.hpp"

namespace airgap {
namespace {

std::string file_in(std::string_view paragraph) {
  return fs::path{control_field(paragraph, "Filename")}.lexically_normal();
}

Error no_hash(const std::string& file, const PinnedSuite& pinned) {
  return {Code::Unsupported, fmt::format("{} lists no SHA-256 for {}", pinned.location, file),
          "ask its owner to publish an index with SHA256 fields"};
}

Pin pin_of(std::string_view paragraph, const PinnedSuite& pinned) {
  const auto digest = Digest::parse(control_field(paragraph, "SHA256"));
  const auto size_bytes = parse_number(control_field(paragraph, "Size"));
  if (!digest || !size_bytes) throw no_hash(file_in(paragraph), pinned);
  Pin pin{ArtifactKind::Apt,
          control_field(paragraph, "Package"),
          control_field(paragraph, "Version"),
          {*digest, *size_bytes}};
  pinned.locate(pin, file_in(paragraph));
  return pin;
}

void each_paragraph(const PinnedSuite& pinned, Supply& supply,
                    const std::function<void(std::string_view)>& take) {
  for (const auto& pin : pinned.pins) {
    if (!PinnedSuite::is_package_list(pin)) continue;
    ParagraphSplitter splitter{take};
    decompress(supply.open(pin), pin.name, [&](std::string_view bytes) { splitter.add(bytes); });
    splitter.finish();
  }
}

std::set<std::string> paths_of(const std::vector<AptGet::Deb>& debs) {
  std::set<std::string> paths;
  for (const auto& deb : debs) paths.insert(deb.path);
  return paths;
}

std::set<std::string> debs_of_every_system(const AptGet& apt) try {
  return paths_of(apt.closure({{"apt"}}));
} catch (const Error& error) {
  if (error.code != Code::Unsolvable) throw;
  return {};  // The sources are no whole distribution.
}

}  // namespace

std::vector<AptGet::Deb> closure_with_ties(const AptGet& apt, const WantedList& packages,
                                           const std::vector<PinnedSuite>& suites, Supply& supply) {
  std::vector<AptGet::Deb> debs = apt.closure(packages);
  const std::set<std::string> chosen = paths_of(debs);
  DebTies ties;
  for (std::size_t at = 0; at < suites.size(); ++at) {
    each_paragraph(suites[at], supply,
                   [&](std::string_view paragraph) { ties.add(paragraph, at); });
  }
  Strings names;
  for (const auto& package : packages)
    names.push_back(package.text.substr(0, package.text.find_first_of("=/:")));
  for (const auto& tied : ties.tied_to(names, chosen, debs_of_every_system(apt)))
    debs.push_back({tied.suite, tied.path});
  return debs;
}

std::vector<Pin> pin_debs(const std::vector<AptGet::Deb>& debs,
                          const std::vector<PinnedSuite>& suites, Supply& supply) {
  std::vector<Pin> pins;
  for (std::size_t at = 0; at < suites.size(); ++at) {
    std::set<std::string> wanted;
    for (const auto& deb : debs) {
      if (deb.suite == at) wanted.insert(deb.path);
    }
    if (wanted.empty()) continue;
    each_paragraph(suites[at], supply, [&](std::string_view paragraph) {
      if (wanted.erase(file_in(paragraph)) > 0) pins.push_back(pin_of(paragraph, suites[at]));
    });
    if (!wanted.empty()) throw no_hash(*wanted.begin(), suites[at]);
  }
  return pins;
}

std::string publish_suites(const Section& section, Supply& supply, Manifest& manifest) {
  std::map<std::string, Blob> debs;
  for (const auto& pin : section.pins) {
    if (pin.kind == ArtifactKind::Apt) debs[pin.blob.digest.hex()] = pin.blob;
  }
  std::string packages;
  std::set<Blob> described;
  for (const auto& pinned : read_suites(section)) {
    const std::string root = pinned.suite.mirror_path() + "/";
    manifest.fallbacks.push_back(
        {root, "apt", is_web_url(pinned.location) ? pinned.location + "/" : ""});
    for (const auto& pin : pinned.pins) {
      if (&pin == pinned.keyring()) continue;
      manifest.routes.push_back({root + pinned.path_of(pin), kBinaryType, pin.blob});
      if (PinnedSuite::is_package_list(pin) || contains(pinned.path_of(pin), "/i18n/")) {
        manifest.routes.push_back({root + pinned.by_hash_path_of(pin), kBinaryType, pin.blob});
      }
    }
    // A deb is served from every repository that lists it, as a client may ask any of them.
    each_paragraph(pinned, supply, [&](std::string_view paragraph) {
      const auto deb = debs.find(control_field(paragraph, "SHA256"));
      if (deb == debs.end()) return;
      manifest.routes.push_back({root + file_in(paragraph), kBinaryType, deb->second});
      if (described.insert(deb->second).second) (packages += paragraph) += '\n';
    });
  }
  return packages;
}

}  // namespace airgap
