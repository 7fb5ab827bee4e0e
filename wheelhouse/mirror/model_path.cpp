#include "wheelhouse/mirror/model_path.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

constexpr std::string_view kHubApiPath = "/hf/api/models/";
constexpr std::string_view kDatasetApiPath = "/hf/api/datasets/";
constexpr std::string_view kDatasetPath = "/hf/datasets/";
constexpr std::string_view kOllamaRoutes = "/ollama";

bool starts_like_a_name(std::string_view text) { return is_word(text.substr(0, 1), "_"); }

}  // namespace

// A cache's folder names put "--" in place of the slash.
bool is_hub_repository(std::string_view text) {
  if (text.starts_with(kHubDatasets)) text.remove_prefix(kHubDatasets.size());
  const Strings parts = split(text, '/');
  return parts.size() <= 2 && !contains(text, "--") && !contains(text, "..") &&
         std::ranges::all_of(parts, [](const std::string& part) {
           return is_word(part, "-_.") && starts_like_a_name(part);
         });
}

bool is_hub_revision(std::string_view text) { return is_word(text, "-_./+") && is_hub_file(text); }

bool is_hub_file(std::string_view path) {
  return std::ranges::none_of(path, [](unsigned char c) { return c < ' '; }) &&
         std::ranges::none_of(split(path, '/'), [](const std::string& part) {
           return part.empty() || part == "." || part == "..";
         });
}

bool is_ollama_word(std::string_view text) {
  return is_word(text, "-_.") && starts_like_a_name(text);
}

std::string hub_api_path(const std::string& repository) {
  return std::string{repository.starts_with(kHubDatasets) ? "/hf/api/" : kHubApiPath} + repository;
}

std::string hub_info_path(const std::string& repository, const std::string& revision) {
  return hub_api_path(repository) + "/revision/" + revision;
}

std::optional<HubPath> HubPath::parse(std::string_view path) {
  if (!path.starts_with(kHubPath)) return {};
  std::string_view prefix = kHubPath;
  for (const std::string_view longer : {kHubApiPath, kDatasetApiPath, kDatasetPath}) {
    if (path.starts_with(longer)) prefix = longer;
  }
  const bool is_api = prefix == kHubApiPath || prefix == kDatasetApiPath;
  Strings parts = split(path.substr(prefix.size()), '/');
  for (auto& part : parts) part = percent_decode(part);
  parts.resize(std::max<std::size_t>(parts.size(), 4));
  if (!is_api && has({"api", "datasets", "spaces"}, parts[0])) return {};

  // Only the action's position in the path shows whether the name has an owner.
  const Strings with_revision =
      is_api ? Strings{"revision", "tree", "commits", "paths-info"} : Strings{"resolve"};
  const auto is_action = [&](const std::string& part) {
    return has(with_revision, part) ||
           (is_api && has({"", "refs", "discussions", "auth-check"}, part));
  };
  const std::size_t at = is_action(parts[1]) && !has(with_revision, parts[2]) ? 1 : 2;
  HubPath asked{.repository = at == 1 ? parts[0] : parts[0] + "/" + parts[1], .action = parts[at]};
  if (prefix.ends_with(kHubDatasets)) asked.repository.insert(0, kHubDatasets);
  if (has(with_revision, asked.action)) asked.revision = parts[at + 1];
  if (!is_action(asked.action) || !is_hub_repository(asked.repository) ||
      !is_hub_revision(asked.revision)) {
    return {};
  }
  return asked;
}

std::string ollama_route_path(const RegistryPath& path) {
  return std::string{kOllamaRoutes} + path.text();
}

std::string hub_list_for(const std::string& path) {
  return path.starts_with(kDatasetApiPath) || path.starts_with(kDatasetPath) ? "datasets"
                                                                             : "models";
}

std::string model_entry_for(const std::string& path) {
  if (const auto asked = HubPath::parse(path)) {
    const std::size_t start = asked->repository.starts_with(kHubDatasets) ? kHubDatasets.size() : 0;
    return "hf:" + asked->repository.substr(start) +
           (asked->revision == "main" ? "" : "@" + asked->revision);
  }
  if (!path.starts_with(kOllamaRoutes)) return {};
  const auto asked = RegistryPath::parse(std::string_view{path}.substr(kOllamaRoutes.size()));
  if (!asked || asked->kind != "manifests" || !is_ollama_word(asked->reference)) return {};
  const Strings parts = split(asked->name, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_ollama_word)) return {};
  return "ollama:" + (parts[0] == "library" ? parts[1] : asked->name) +
         (asked->reference == "latest" ? "" : ":" + asked->reference);
}

}  // namespace airgap
