#include "bundler/models/entry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/source.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {
namespace {

Error bad_model_entry(const Wanted& wanted, std::string_view why, std::string remedy) {
  return {Code::Config,
          wanted.origin.says(fmt::format("'{}' {}", without_secrets(wanted.text), why)),
          std::move(remedy)};
}

HubEntry parse_hub_entry(const Wanted& wanted, const Strings& words) {
  const std::string name = words[0].substr(3);
  const std::size_t mark = name.find('@');
  HubEntry entry{.repository = name.substr(0, mark), .origin = wanted.origin};
  if (mark != std::string::npos) entry.revision = name.substr(mark + 1);
  if (!is_hub_repository(entry.repository)) {
    throw bad_model_entry(wanted, "names no repository of the Hugging Face hub",
                          "write hf:OWNER/NAME, and choose files with 'include'");
  }
  if (!is_hub_revision(entry.revision)) {
    throw bad_model_entry(wanted, "has no valid revision",
                          "write a branch, a tag or a commit after the @");
  }
  for (const auto& word : Strings{words.begin() + 1, words.end()}) {
    const std::string key = word.substr(0, word.find('='));
    const std::string pattern = percent_decode(word.substr(std::min(key.size() + 1, word.size())));
    if ((key != "include" && key != "exclude") || pattern.empty() || !is_utf8(pattern)) {
      throw bad_model_entry(wanted, fmt::format("has '{}' after its name", word),
                            "write include=PATTERN or exclude=PATTERN there");
    }
    (key == "include" ? entry.include : entry.exclude).push_back(pattern);
  }
  return entry;
}

OllamaEntry parse_ollama_entry(const Wanted& wanted, const Strings& words) {
  OllamaEntry entry{.origin = wanted.origin};
  std::string name = words[0].substr(7);
  if (const std::size_t mark = name.find("://"); mark != std::string::npos) {
    entry.scheme = name.substr(0, mark);
    name.erase(0, mark + 3);
  }
  if (contains(name, "@")) {
    throw Error{Code::Config, wanted.origin.says("an Ollama model's name cannot have an @"),
                "name a tag, which the lock pins; put a registry's login in ~/.netrc"};
  }
  const Strings parts = split(name, '/');
  const Strings last = split(parts.empty() ? "" : parts.back(), ':');
  if (!last.empty()) entry.model = last[0];
  if (last.size() > 1) entry.tag = last[1];
  if (parts.size() > 1) entry.space = parts[parts.size() - 2];
  if (parts.size() > 2) entry.host = parts[0];
  const bool scheme_fits =
      entry.scheme.empty() || (parts.size() == 3 && has({"http", "https"}, entry.scheme));
  if (words.size() > 1 || parts.size() > 3 || last.size() > 2 || !scheme_fits ||
      !is_ollama_word(replace_all(entry.host, ":", "")) || !Url::parse("http://" + entry.host) ||
      !is_ollama_word(entry.space) || contains(entry.space, ".") || !is_ollama_word(entry.model) ||
      !is_ollama_word(entry.tag)) {
    throw bad_model_entry(wanted, "names no Ollama model",
                          "write ollama:NAME[:TAG], or ollama:[HOST/]NAMESPACE/NAME[:TAG]");
  }
  return entry;
}

}  // namespace

std::string pattern_as_word(const std::string& pattern) {
  return replace_all(replace_all(pattern, "%", "%25"), " ", "%20");
}

std::string HubEntry::text() const {
  std::string text = revision == "main" ? name() : name() + "@" + revision;
  const auto add = [&](const char* key, const Strings& patterns) {
    for (const auto& pattern : as_set(patterns)) {
      text += key + pattern_as_word(pattern);
    }
  };
  add(" include=", include);
  add(" exclude=", exclude);
  return text;
}

std::string OllamaEntry::name() const {
  std::string text = tag == "latest" ? model : model + ":" + tag;
  if (host != kOllamaHost) return fmt::format("ollama:{}/{}/{}", host, space, text);
  return "ollama:" + (space == "library" ? text : space + "/" + text);
}

std::string OllamaEntry::manifest_in_store() const {
  return join({"manifests", host, space, model, tag}, "/");
}

HubEntry parse_dataset_entry(const Wanted& wanted) {
  if (!wanted.text.starts_with("hf:"))
    throw bad_model_entry(wanted, "does not say where the data set is from",
                          "write hf:OWNER/NAME; list a local folder under 'files'");
  HubEntry entry = parse_hub_entry(wanted, words_of(wanted.text));
  if (!entry.is_dataset()) entry.repository.insert(0, kHubDatasets);
  return entry;
}

std::variant<HubEntry, OllamaEntry> parse_model_entry(const Wanted& wanted) {
  const Strings words = words_of(wanted.text);
  if (wanted.text.starts_with("hf:")) return parse_hub_entry(wanted, words);
  if (wanted.text.starts_with("ollama:")) return parse_ollama_entry(wanted, words);
  throw bad_model_entry(wanted, "does not say where the model is from",
                        "write hf:OWNER/NAME or ollama:NAME; list a local folder under 'files'");
}

}  // namespace airgap
