#pragma once

#include <variant>

#include "bundler/request.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {

// hf:[OWNER/]NAME[@REVISION] [include=PATTERN]... [exclude=PATTERN]...
struct HubEntry {
  std::string repository, revision = "main";
  Strings include, exclude;
  Origin origin;

  std::string name() const { return "hf:" + repository; }
  bool is_dataset() const { return repository.starts_with(kHubDatasets); }
  std::string text() const;  // Equal for entries that mean the same.
};

// ollama:[[SCHEME://]HOST/][NAMESPACE/]NAME[:TAG]
struct OllamaEntry {
  std::string scheme;  // Empty unless it was written.
  std::string host = kOllamaHost, space = "library", model, tag = "latest";
  Origin origin;

  std::string name() const;  // The shortest spelling, with no scheme.
  std::string manifest_in_store() const;
};

// Throws Code::Config.
std::variant<HubEntry, OllamaEntry> parse_model_entry(const Wanted& wanted);

HubEntry parse_dataset_entry(const Wanted& wanted);

// As an entry holds a pattern, also in the lock.
std::string pattern_as_word(const std::string& pattern);

}  // namespace airgap
