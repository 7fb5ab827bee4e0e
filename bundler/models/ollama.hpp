#pragma once

#include "bundler/models/entry.hpp"
#include "bundler/source.hpp"

namespace airgap {

// A pin for each layer. The first, the config's, has the manifest's text as a note: the tag may
// move, and Ollama's registry is not known to give a manifest by its digest.
std::vector<Pin> pin_ollama_model(const Job& job, const Access& access, const OllamaEntry& entry);

// With no final slash, and with any login.
std::string ollama_registry_of(const OllamaEntry& entry);

// Adds the pinned models to the mirror and to the shared files.
void publish_ollama_models(const Section& section, Depot& depot, Manifest& manifest);

}  // namespace airgap
