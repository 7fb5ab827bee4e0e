#include "bundler/pip/index.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/pip/origins.hpp"
#include "bundler/pip/wheel.hpp"
#include "bundler/source.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

constexpr const char* kHtmlType = "text/html; charset=utf-8";
constexpr const char* kJsonType = "application/vnd.pypi.simple.v1+json";
constexpr const char* kWheelsPath = "/pypi/files/";

std::string escaped(std::string text) {
  for (const auto& [plain, entity] : std::initializer_list<std::array<std::string_view, 2>>{
           {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    text = replace_all(std::move(text), plain, entity);
  }
  return text;
}

std::string page(std::string_view title, std::string_view links) {
  return fmt::format(
      "<!DOCTYPE html>\n<html>\n<head>\n<meta name=\"pypi:repository-version\" content=\"1.0\">\n"
      "<title>{}</title>\n</head>\n<body>\n{}</body>\n</html>\n",
      title, links);
}

std::string requires_python(std::string_view metadata) {
  constexpr std::string_view kField = "requires-python:";
  for (const auto& line : lines_of(metadata)) {
    if (line.empty() || line == "\r") break;
    if (lower(line).starts_with(kField)) return std::string{trim(line.substr(kField.size()))};
  }
  return {};
}

std::string link_to(const Pin& pin, const std::string& folder, const std::string& file,
                    const std::string& metadata) {
  std::string link = fmt::format(R"(<a href="{0}#sha256={1}" data-core-metadata="sha256={2}" )"
                                 R"(data-dist-info-metadata="sha256={2}")",
                                 folder + percent_encode_path(file), pin.blob.digest.hex(),
                                 Digest::of(metadata).hex());
  if (const std::string versions = requires_python(metadata); !versions.empty()) {
    link += fmt::format(R"( data-requires-python="{}")", escaped(versions));
  }
  if (const std::string reason = pin.notes.text("yanked"); !reason.empty()) {
    link += fmt::format(R"( data-yanked="{}")", escaped(reason));
  }
  return link + fmt::format(">{}</a><br>\n", escaped(file));
}

// pip 22.3 to 23.1 mishandles the metadata key that they know, and refuses a package whose name is
// not in lower case. They prefer JSON, so that key is left out of it.
Json json_entry(const Pin& pin, const std::string& folder, const std::string& file,
                const std::string& metadata) {
  Json entry{{"filename", file},
             {"url", folder + percent_encode_path(file)},
             {"hashes", {{"sha256", pin.blob.digest}}},
             {"core-metadata", {{"sha256", Digest::of(metadata)}}}};
  if (const std::string versions = requires_python(metadata); !versions.empty()) {
    entry["requires-python"] = versions;
  }
  if (const std::string reason = pin.notes.text("yanked"); !reason.empty())
    entry["yanked"] = reason;
  return entry;
}

// A project's page in both of its forms.
class ProjectPage {
 public:
  // `folder` leads from the page to its wheels.
  explicit ProjectPage(std::string name, std::string folder = "../../files/")
      : name_(std::move(name)), folder_(std::move(folder)) {}

  void add(const Pin& pin, const std::string& file, const std::string& metadata) {
    links_ += link_to(pin, folder_, file, metadata);
    entries_.push_back(json_entry(pin, folder_, file, metadata));
  }
  std::string html() const { return page("Links for " + name_, links_); }
  std::string json() const {
    return dump({{"meta", {{"api-version", "1.0"}}}, {"name", name_}, {"files", entries_}});
  }

 private:
  std::string name_, folder_, links_;
  std::vector<Json> entries_;
};

using WheelsByProject = std::map<std::string, std::vector<const Pin*>>;

std::string list_of_projects(const WheelsByProject& projects) {
  std::string links;
  for (const auto& [name, wheels] : projects) {
    links += fmt::format("<a href=\"{0}/\">{0}</a><br>\n", name);
  }
  return page("Simple index", links);
}

std::string metadata_of(const Pin& pin, const std::string& file, Supply& supply,
                        const Depot& depot) {
  if (const auto unchecked = depot.open_unchecked(pin.blob)) {
    try {
      return wheel_metadata(*unchecked, file);
    } catch (const Error& error) {
      log_debug(error.cause + "; the copy may be damaged");
    }
  }
  return wheel_metadata(supply.open(pin), file);
}

struct PageWriter {
  // Serves the wheels below the mirror's path `folder`, and lists them. Of two with one name, the
  // first counts.
  void add_wheels(const std::vector<const Pin*>& wheels, const std::string& folder,
                  ProjectPage& project) const {
    std::set<std::string> listed;
    for (const Pin* pin : wheels) {
      const std::string file = wheel_file_name(*pin);
      if (!listed.insert(file).second) continue;
      const std::string metadata = metadata_of(*pin, file, supply, depot);
      manifest.routes.push_back({folder + file, kBinaryType, pin->blob});
      manifest.routes.push_back(
          {folder + file + ".metadata", "text/plain", depot.add_page(metadata)});
      project.add(*pin, file, metadata);
    }
  }

  void add_project(const std::string& path, const ProjectPage& project) const {
    manifest.routes.push_back({path, kHtmlType, depot.add_page(project.html())});
    manifest.routes.push_back({path, kJsonType, depot.add_page(project.json())});
  }

  Supply& supply;
  Depot& depot;
  Manifest& manifest;
};

// What an older lock's index listed. The blades' wheels came first, but a lock does not keep the
// order of its other environments, so a project that two of those list differently is uncertain.
struct OldIndex {
  explicit OldIndex(const Answers& old) {
    if (old.contains(kBladesEnvironment)) projects = wheels_in(old.at(kBladesEnvironment));
    WheelsByProject later;
    for (const auto& [environment, answer] : old) {
      for (auto [name, wheels] : wheels_in(answer)) {
        const std::vector<const Pin*>& first = projects[name];
        std::erase_if(wheels, [&](const Pin* wheel) {
          return std::ranges::find(first, wheel_file_name(*wheel), file_of) != first.end();
        });
        if (wheels.empty()) continue;
        const auto& others = later.try_emplace(name, wheels).first->second;
        if (!std::ranges::equal(others, wheels, {}, listing_of, listing_of)) uncertain.insert(name);
      }
    }
    for (const auto& [name, wheels] : later) {
      std::ranges::copy(wheels, std::back_inserter(projects[name]));
    }
  }

  static std::string file_of(const Pin* pin) { return wheel_file_name(*pin); }
  static std::tuple<std::string, Blob, std::string> listing_of(const Pin* pin) {
    return {file_of(pin), pin->blob, pin->notes.text("yanked")};
  }
  static WheelsByProject wheels_in(const LockedEnvironment& environment) {
    WheelsByProject found;
    const auto section = environment.sections.find("pip");
    if (section == environment.sections.end()) return found;
    for (const auto& pin : section->second.pins) {
      if (pin.kind == ArtifactKind::Pip && !is_private_wheel(pin)) found[pin.name].push_back(&pin);
    }
    return found;
  }

  WheelsByProject projects;
  std::set<std::string> uncertain;
};

// Absent unless the manifest, whose routes are sorted, serves that very wheel.
std::optional<std::string> served_metadata(const Pin& pin, const Manifest& manifest,
                                           const BlobSource& blobs) {
  const auto blob_at = [&](const std::string& path) {
    const auto route = std::ranges::lower_bound(manifest.routes, path, {}, &Route::path);
    return route != manifest.routes.end() && route->path == path ? route->blob : Blob{};
  };
  const std::string path = kWheelsPath + wheel_file_name(pin);
  if (blob_at(path) != pin.blob) return {};
  const auto bytes = blobs.open(blob_at(path + ".metadata").digest);
  if (!bytes) return {};
  return bytes->text();
}

}  // namespace

std::string wheel_file_name(const Pin& pin) {
  if (std::string name = pin.notes.text("file"); !name.empty()) return name;
  return pin.url.empty() ? fs::path{pin.path}.filename().string() : file_name_in(pin.url);
}

void publish_python_index(const std::vector<const Pin*>& pins, Supply& supply, Depot& depot,
                          Manifest& manifest) {
  WheelsByProject projects;
  for (const Pin* pin : pins) projects[pin->name].push_back(pin);
  const PageWriter writer{supply, depot, manifest};
  for (const auto& [name, wheels] : projects) {
    ProjectPage project{name};
    writer.add_wheels(wheels, kWheelsPath, project);
    writer.add_project(fmt::format("{}{}/", kPythonIndexPath, name), project);
  }
  manifest.routes.push_back(
      {std::string{kPythonIndexPath}, kHtmlType, depot.add_page(list_of_projects(projects))});
}

void publish_python_origins(const std::vector<const Section*>& sections, Supply& supply,
                            Depot& depot, Manifest& manifest) {
  const WheelsByOrigin wheels{sections};
  const PageWriter writer{supply, depot, manifest};
  for (const auto& [url, projects] : wheels.indexes) {
    const std::string index = origin_route_path(url + "/");
    stand_in_below(url, "", manifest);
    manifest.fallbacks.push_back({index, "pip"});
    for (const auto& [name, pins] : projects) {
      ProjectPage project{name, ""};
      writer.add_wheels(pins, index + name + "/", project);
      writer.add_project(index + name + "/", project);
    }
  }
  for (const auto& [url, pins] : wheels.pages) {
    const std::string path = origin_route_path(url.substr(0, url.find('?')));
    ProjectPage links{"wheels", ""};
    writer.add_wheels(pins, path.substr(0, path.rfind('/') + 1), links);
    stand_in_for(url, kHtmlType, depot.add_page(links.html()), manifest);
  }
  for (const Pin* pin : wheels.direct) stand_in_for(pin->url, kBinaryType, pin->blob, manifest);
  // With no page, asking for these would be a miss, and a proxy would offer other versions.
  for (const auto& name : wheels.absent_from_default)
    writer.add_project(fmt::format("{}{}/", kPythonIndexPath, name), ProjectPage{name});
}

void recall_python_index(const Answers& old, const Manifest& manifest, const BlobSource& blobs,
                         std::set<Blob>& pages) {
  const auto recall = [&](std::string_view text) { pages.insert({Digest::of(text), text.size()}); };
  const OldIndex index{old};
  for (const auto& [name, wheels] : index.projects) {
    if (index.uncertain.contains(name)) continue;
    ProjectPage project{name};
    std::size_t listed = 0;
    for (const Pin* pin : wheels) {
      const auto metadata = served_metadata(*pin, manifest, blobs);
      if (!metadata) continue;
      recall(*metadata);
      project.add(*pin, wheel_file_name(*pin), *metadata);
      ++listed;
    }
    if (listed < wheels.size()) continue;
    recall(project.html());
    recall(project.json());
  }
  if (!index.projects.empty()) recall(list_of_projects(index.projects));
}

}  // namespace airgap
