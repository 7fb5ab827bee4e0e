#include "bundler/url_secrets.hpp"

#include "bundler/access.hpp"

namespace airgap {
namespace {

using Respell = std::function<std::string(std::string)>;

void respell_all(Strings& texts, const Respell& respell) {
  for (std::string& text : texts) text = respell(std::move(text));
}

void respell_all(Notes& notes, const Respell& respell) {
  for (auto& [key, text] : notes.texts) text = respell(std::move(text));
  for (auto& [key, list] : notes.lists) respell_all(list, respell);
}

void respell_all(Question& question, const Respell& respell) {
  respell_all(question.asked, respell);
  respell_all(question.given, respell);
}

void respell_all(Section& section, const Respell& respell) {
  respell_all(section.question, respell);
  respell_all(section.notes, respell);
  for (Pin& pin : section.pins) {
    pin.url = respell(std::move(pin.url));
    respell_all(pin.notes, respell);
  }
}

}  // namespace

std::string UrlSecrets::fill_in(const std::string& text) {
  // A shorter value could also be a part of a package's name.
  constexpr std::size_t kShortestToken = 8;
  std::string filled = with_variables(text);
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 1)) {
    const std::string name = text.substr(at + 2, text.find('}', at) - at - 2);
    const std::string value = environment_value(name.c_str()).value_or("");
    if (!looks_like_credential(name) || value.size() < kShortestToken ||
        !contains(without_secrets(filled), value))
      continue;
    const std::scoped_lock lock{mutex_};
    values_["${" + name + "}"] = value;
  }
  return filled;
}

bool UrlSecrets::empty() const {
  const std::scoped_lock lock{mutex_};
  return values_.empty();
}

std::string UrlSecrets::hidden(std::string text) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& [name, value] : values_) text = replace_all(std::move(text), value, name);
  return text;
}

std::string UrlSecrets::revealed(std::string text) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& [name, value] : values_) text = replace_all(std::move(text), name, value);
  return text;
}

Question UrlSecrets::hidden(Question question) const {
  respell_all(question, [this](std::string text) { return hidden(std::move(text)); });
  return question;
}

Section UrlSecrets::hidden(Section section) const {
  respell_all(section, [this](std::string text) { return hidden(std::move(text)); });
  return section;
}

Section UrlSecrets::revealed(Section section) const {
  respell_all(section, [this](std::string text) { return revealed(std::move(text)); });
  return section;
}

}  // namespace airgap
