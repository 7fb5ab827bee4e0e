// bundle.models and bundle.datasets, whose items are texts or maps.
#include <fmt/format.h>

#include "bundler/models/entry.hpp"
#include "cli/config/config.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

std::string one_word_of(const YamlValue& value, const char* example) {
  if (words_of(value.text()).size() != 1) {
    throw value.fault(fmt::format("is '{}'", value.text()),
                      fmt::format("write one word, such as {}", example));
  }
  return std::string{trim(value.text())};
}

std::string model_text_of(const YamlValue& item) {
  if (!item["name"]) {
    throw item.fault("has an item with no 'name'",
                     "write hf:OWNER/NAME with no space, or {name: \"hf:OWNER/NAME\", ...}");
  }
  item.allow_only({"name", "revision", "include", "exclude"});
  std::string text = one_word_of(item["name"], "hf:OWNER/NAME");
  for (const char* key : {"revision", "include", "exclude"}) {
    if (item[key] && !text.starts_with("hf:")) {
      throw item[key].fault("is only for hf: models", "remove it, or begin the name with hf:");
    }
  }
  if (const YamlValue& revision = item["revision"]) {
    if (contains(text, "@")) {
      throw revision.fault("is also given after the @ in the name", "keep one of the two");
    }
    text += "@" + one_word_of(revision, "main");
  }
  for (const char* key : {"include", "exclude"}) {
    for (const YamlValue* pattern : item[key].items()) {
      text += fmt::format(" {}={}", key, pattern_as_word(pattern->text()));
    }
  }
  return text;
}

}  // namespace

WantedList models_in(const YamlValue& list) {
  WantedList wanted;
  for (const YamlValue* item : list.items()) {
    const bool is_map = item->kind() == YamlValue::Kind::Map;
    wanted.push_back(
        {is_map ? model_text_of(*item) : std::string{trim(item->text())}, item->origin()});
  }
  return wanted;
}

}  // namespace airgap
