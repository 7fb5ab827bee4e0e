#include "bundler/pip/index.hpp"

#include <fmt/format.h>

#include "bundler/pip/wheel.hpp"
#include "bundler/source.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

constexpr const char* kHtmlType = "text/html; charset=utf-8";
constexpr const char* kJsonType = "application/vnd.pypi.simple.v1+json";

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

std::string link_to(const Pin& pin, const std::string& file, const std::string& metadata) {
  std::string link =
      fmt::format(R"(<a href="../../files/{0}#sha256={1}" data-core-metadata="sha256={2}" )"
                  R"(data-dist-info-metadata="sha256={2}")",
                  percent_encode_path(file), pin.blob.digest.hex(), Digest::of(metadata).hex());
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
Json json_entry(const Pin& pin, const std::string& file, const std::string& metadata) {
  Json entry{{"filename", file},
             {"url", "../../files/" + percent_encode_path(file)},
             {"hashes", {{"sha256", pin.blob.digest}}},
             {"core-metadata", {{"sha256", Digest::of(metadata)}}}};
  if (const std::string versions = requires_python(metadata); !versions.empty()) {
    entry["requires-python"] = versions;
  }
  if (const std::string reason = pin.notes.text("yanked"); !reason.empty())
    entry["yanked"] = reason;
  return entry;
}

}  // namespace

std::string wheel_file_name(const Pin& pin) {
  if (std::string name = pin.notes.text("file"); !name.empty()) return name;
  return pin.url.empty() ? fs::path{pin.path}.filename().string() : file_name_in(pin.url);
}

void publish_python_index(const std::vector<Pin>& pins, Supply& supply, Depot& depot,
                          Manifest& manifest) {
  std::map<std::string, std::string> links;
  std::map<std::string, Json> entries;
  for (const auto& pin : pins) {
    const std::string file = wheel_file_name(pin);
    const std::string metadata = wheel_metadata(supply.open(pin), file);
    manifest.routes.push_back({"/pypi/files/" + file, kBinaryType, pin.blob});
    manifest.routes.push_back(
        {"/pypi/files/" + file + ".metadata", "text/plain", depot.add_bytes(metadata)});
    links[pin.name] += link_to(pin, file, metadata);
    entries[pin.name].push_back(json_entry(pin, file, metadata));
  }
  std::string projects;
  for (const auto& [name, files] : links) {
    const std::string path = fmt::format("{}{}/", kPythonIndexPath, name);
    const Json project{
        {"meta", {{"api-version", "1.0"}}}, {"name", name}, {"files", entries[name]}};
    manifest.routes.push_back({path, kHtmlType, depot.add_bytes(page("Links for " + name, files))});
    manifest.routes.push_back({path, kJsonType, depot.add_bytes(dump(project))});
    projects += fmt::format("<a href=\"{0}/\">{0}</a><br>\n", name);
  }
  manifest.routes.push_back(
      {std::string{kPythonIndexPath}, kHtmlType, depot.add_bytes(page("Simple index", projects))});
}

}  // namespace airgap
