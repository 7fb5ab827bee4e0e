#pragma once

#include "wheelhouse/mirror/registry_path.hpp"

namespace airgap {

inline constexpr std::string_view kHubPath = "/hf/";
inline constexpr const char* kDefaultHub = "https://huggingface.co";
inline constexpr const char* kOllamaHost = "registry.ollama.ai";
// Ends the route of a folder's listing that includes the folders below it.
inline constexpr const char* kHubRecursiveMark = "?recursive";

// As in the hub's URLs, a data set's repository is "datasets/[OWNER/]NAME".
inline constexpr std::string_view kHubDatasets = "datasets/";

bool is_hub_repository(std::string_view text);  // [OWNER/]NAME, or a data set's.
bool is_hub_revision(std::string_view text);
bool is_hub_file(std::string_view path);
bool is_ollama_word(std::string_view text);  // A namespace, a model or a tag.

std::string hub_api_path(const std::string& repository);
std::string hub_info_path(const std::string& repository, const std::string& revision);

// What a path of the Hugging Face hub's says about a model or a data set.
struct HubPath {
  std::string repository, revision = "main";
  std::string action;  // "resolve", "revision", "tree" and so on; empty for the model itself.

  // Takes the path as it was sent: a slash in a revision is %2F.
  static std::optional<HubPath> parse(std::string_view path);
};

// Ollama asks under /v2/, where an image may have the same name, so its routes use other paths.
std::string ollama_route_path(const RegistryPath& path);

// The entry that would bring a missed path, or nothing. It is one of the list that `hub_list_for`
// names.
std::string hub_list_for(const std::string& path);
std::string model_entry_for(const std::string& path);

}  // namespace airgap
