#include <algorithm>

#include "bundler/models/hub_pins.hpp"
#include "bundler/models/hub_routes.hpp"
#include "bundler/models/ollama.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

class ModelsSource : public Source {
 public:
  explicit ModelsSource(const Job& job) : Source("models", job) {
    for (const auto& wanted : job.request.models) {
      std::visit([this](const auto& entry) { add(entry); }, parse_model_entry(wanted));
    }
    for (const auto& wanted : job.request.datasets) add(parse_dataset_entry(wanted));
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (asked_.empty()) return {};
    return Question{as_set(asked_)};
  }

  void resolve(const Section& old, Section& section) override {
    if (hub_) {
      for (const auto& [name, entries] : hub_entries_) {
        pin_hub_repository(job(), *hub_, entries, old, section);
      }
      std::ranges::sort(section.notes.lists[kHubRevisionsNote]);
      section.notes.texts["hub"] = hub_->endpoint();
    }
    for (const auto& named : ollama_entries_) {
      std::vector<Pin> pins;
      std::ranges::copy_if(old.pins, std::back_inserter(pins), [&](const Pin& pin) {
        return pin.name == named.first && !job().moves(pin);
      });
      if (pins.empty()) pins = pin_ollama_model(job(), supply().access, named.second);
      section.pins.insert(section.pins.end(), pins.begin(), pins.end());
    }
  }

  void publish(const Section& section, Manifest& manifest) override {
    publish_hub_models(section, job().depot, manifest);
    publish_ollama_models(section, job().depot, manifest);
    if (const std::string hub = section.notes.text("hub"); !hub.empty()) {
      manifest.fallbacks.push_back({std::string{kHubPath}, "models", hub + "/"});
      for (const char* url : {hub.c_str(), kDefaultHub})
        stand_in_below(url, std::string{kHubPath}, manifest);
    }
  }

  void recall_pages(const Answers& old, const Manifest& /*manifest*/,
                    std::set<Blob>& pages) override {
    Manifest former;
    for (const auto& [environment, answer] : old) {
      const auto found = answer.sections.find(name());
      if (found != answer.sections.end()) publish(found->second, former);
    }
    pages.merge(former.blobs());
  }

 private:
  void add(const HubEntry& entry) {
    if (!hub_) hub_ = std::make_unique<HubClient>(job(), supply());
    if (has(asked_, entry.text())) return;
    asked_.push_back(entry.text());
    hub_entries_[entry.name()].push_back(entry);
  }

  void add(const OllamaEntry& entry) {
    supply().access.learn_from(ollama_registry_of(entry));
    asked_.push_back(entry.name());
    ollama_entries_.emplace(entry.name(), entry);
  }

  Strings asked_;
  std::unique_ptr<HubClient> hub_;
  std::map<std::string, std::vector<HubEntry>> hub_entries_;  // Both by name.
  std::map<std::string, OllamaEntry> ollama_entries_;
};

}  // namespace

std::unique_ptr<Source> make_models_source(const Job& job) {
  return std::make_unique<ModelsSource>(job);
}

}  // namespace airgap
