#include "bundler/pip/index.hpp"

#include <fmt/format.h>

#include "bundler/pip/wheel.hpp"
#include "bundler/source.hpp"

namespace airgap {
namespace {

constexpr const char* kHtmlType = "text/html; charset=utf-8";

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

}  // namespace

std::string wheel_file_name(const Pin& pin) {
  if (std::string name = pin.notes.text("file"); !name.empty()) return name;
  return pin.url.empty() ? fs::path{pin.path}.filename().string() : file_name_in(pin.url);
}

void publish_python_index(const std::vector<Pin>& pins, Supply& supply, Depot& depot,
                          Manifest& manifest) {
  std::map<std::string, std::string> links;
  for (const auto& pin : pins) {
    if (pin.kind != "pip") continue;
    const std::string file = wheel_file_name(pin);
    const std::string metadata = wheel_metadata(supply.open(pin), file);
    manifest.routes.push_back({"/pypi/files/" + file, kBinaryType, pin.blob});
    manifest.routes.push_back(
        {"/pypi/files/" + file + ".metadata", "text/plain", depot.add_bytes(metadata)});
    links[pin.name] += link_to(pin, file, metadata);
  }
  std::string projects;
  for (const auto& [name, files] : links) {
    manifest.routes.push_back({fmt::format("{}{}/", kPythonIndexPath, name), kHtmlType,
                               depot.add_bytes(page("Links for " + name, files))});
    projects += fmt::format("<a href=\"{0}/\">{0}</a><br>\n", name);
  }
  manifest.routes.push_back(
      {std::string{kPythonIndexPath}, kHtmlType, depot.add_bytes(page("Simple index", projects))});
}

}  // namespace airgap
