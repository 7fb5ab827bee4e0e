#include "bundler/models/ollama.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "bundler/query.hpp"
#include "core/address.hpp"
#include "core/json.hpp"
#include "core/process.hpp"
#include "wheelhouse/mirror/model_path.hpp"
#include "wheelhouse/mirror/registry_path.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {
namespace {

constexpr const char* kOllamaManifestType = "application/vnd.docker.distribution.manifest.v2+json";
constexpr const char* kOllamaManifestNote = "manifest";

std::string ollama_blob_in_store(const Digest& digest) { return "blobs/sha256-" + digest.hex(); }

// The pins, all but where to get them.
std::vector<Pin> ollama_pins_of(const OllamaEntry& entry, const std::string& text,
                                const std::string& place) {
  const auto refuse = [&](const char* why, const char* remedy) {
    return Error{Code::Unsupported,
                 entry.origin.says(fmt::format("'{}' in {} {}", entry.name(), place, why)), remedy};
  };
  const auto damaged = [&] {
    return refuse("has no valid manifest", "check the name, or pull or create the model again");
  };
  std::vector<Pin> pins;
  std::set<Digest> seen;
  const auto add = [&](const Json& layer) {
    const auto digest = parse_oci_digest(layer.at("digest").get<std::string>());
    if (!digest || !layer.at("size").is_number_unsigned()) throw damaged();
    if (!seen.insert(*digest).second) return;
    pins.push_back({ArtifactKind::Model,
                    entry.name(),
                    Digest::of(text).short_hex(),
                    {*digest, layer["size"]}});
  };
  try {
    const Json manifest = Json::parse(text);
    add(manifest.at("config"));
    bool has_weights = false;
    for (const Json& layer : manifest.at("layers")) {
      add(layer);
      has_weights =
          has_weights || layer.value("mediaType", "").starts_with("application/vnd.ollama.");
    }
    if (!has_weights) {
      throw refuse("has no weights", "name a model that runs locally: no cloud model, no image");
    }
  } catch (const Json::exception&) {
    throw damaged();
  }
  pins.front().notes.texts[kOllamaManifestNote] = text;
  return pins;
}

std::optional<fs::path> ollama_store_with(const OllamaEntry& entry) {
  std::vector<fs::path> stores{home_directory() / ".ollama/models",
                               "/usr/share/ollama/.ollama/models"};
  if (const auto named = environment_value("OLLAMA_MODELS")) {
    stores.insert(stores.begin(), fs::absolute(*named));
  }
  for (const auto& store : stores) {
    if (::access((store / entry.manifest_in_store()).c_str(), R_OK) == 0) return store;
  }
  return {};
}

std::vector<Pin> pin_from_ollama_store(const Job& job, const OllamaEntry& entry,
                                       const fs::path& store) {
  job.progress.warn(fmt::format("{}: taken from the Ollama store in '{}'; no registry was asked",
                                entry.name(), store.string()));
  job.progress.step("models", "hashing " + entry.name(), 0);
  std::vector<Pin> pins =
      ollama_pins_of(entry, read_file(store / entry.manifest_in_store()), store);
  for (auto& pin : pins) {
    const fs::path file = store / ollama_blob_in_store(pin.blob.digest);
    if (!fs::is_regular_file(file) || job.depot.add_local(file) != pin.blob) {
      throw Error{Code::HashMismatch,
                  entry.origin.says(fmt::format("'{}' of '{}' is missing or damaged", file.string(),
                                                entry.name())),
                  "remove the model with 'ollama rm', then pull or create it again"};
    }
    job.paths.locate(pin, file);
  }
  return pins;
}

std::vector<Pin> pin_from_ollama_registry(const Job& job, const Access& access,
                                          const OllamaEntry& entry) {
  const std::string registry = public_url(ollama_registry_of(entry));
  job.progress.step("models", fmt::format("asking {} for {}", registry, entry.name()), 0);
  const auto url_of = [&](const char* kind, const std::string& reference) {
    return registry + RegistryPath{entry.space + "/" + entry.model, kind, reference}.text();
  };
  QueryReply reply = query_upstream(job, access,
                                    {.url = url_of("manifests", entry.tag),
                                     .headers = {std::string{"Accept: "} + kOllamaManifestType}});
  if (std::optional<Error>& error = reply.fetched.error) {
    if (reply.fetched.absent) {
      error->cause =
          fmt::format("neither {} nor an Ollama store here has '{}'", registry, entry.name());
      error->remedy = "check the name and the tag, or set OLLAMA_MODELS to the store that has it";
    } else if (reply.fetched.status == 401 || reply.fetched.status == 403) {
      error->remedy =
          "put that host's login in ~/.netrc, or 'ollama pull' the model: it is then taken from "
          "the store";
    }
    error->cause = entry.origin.says(error->cause);
    throw Error{*error};
  }
  std::vector<Pin> pins = ollama_pins_of(entry, reply.text, registry);
  for (auto& pin : pins) pin.url = url_of("blobs", oci_digest(pin.blob.digest));
  return pins;
}

}  // namespace

std::string ollama_registry_of(const OllamaEntry& entry) {
  const auto stand_in = environment_value("SKY_AIRGAP_OLLAMA_REGISTRY");
  if (stand_in && entry.host == kOllamaHost) {
    if (!is_web_url(*stand_in)) {
      throw Error{Code::Config, "SKY_AIRGAP_OLLAMA_REGISTRY is not an http or https URL",
                  "set it to one such as https://models.example, or unset it"};
    }
    return std::string{trim(*stand_in, "/")};
  }
  if (!entry.scheme.empty()) return entry.scheme + "://" + entry.host;
  const std::string host = Url::parse("http://" + entry.host).value_or(Url{}).host;
  return (host == "localhost" || is_loopback(host) ? "http://" : "https://") + entry.host;
}

std::vector<Pin> pin_ollama_model(const Job& job, const Access& access, const OllamaEntry& entry) {
  const auto store = ollama_store_with(entry);
  return store ? pin_from_ollama_store(job, entry, *store)
               : pin_from_ollama_registry(job, access, entry);
}

void publish_ollama_models(const Section& section, Depot& depot, Manifest& manifest) {
  std::map<std::string, Route> tags;
  for (const auto& pin : section.pins) {
    if (!pin.name.starts_with("ollama:")) continue;
    const auto entry = std::get<OllamaEntry>(parse_model_entry({pin.name}));
    const std::string name = entry.space + "/" + entry.model;
    const RegistryPath layer{name, "blobs", oci_digest(pin.blob.digest)};
    // Many versions of Ollama take a blob's address from this header, even on a 200.
    const std::map<std::string, std::string> headers{{"Location", layer.text()}};
    manifest.routes.push_back({ollama_route_path(layer), kBinaryType, pin.blob, headers});
    manifest.shared.push_back({"ollama/models/" + ollama_blob_in_store(pin.blob.digest), pin.blob});

    const std::string text = pin.notes.text(kOllamaManifestNote);
    if (text.empty()) continue;
    stand_in_below("https://" + entry.host + "/v2/", std::string{kRegistryPath}, manifest);
    const Route tag{ollama_route_path({name, "manifests", entry.tag}), kOllamaManifestType,
                    depot.add_page(text)};
    manifest.shared.push_back({"ollama/models/" + entry.manifest_in_store(), tag.blob});
    // A name pulled from the mirror has no registry host, so the default registry wins a clash.
    if (entry.host == kOllamaHost || !tags.contains(tag.path)) tags[tag.path] = tag;
  }
  for (const auto& [path, route] : tags) manifest.routes.push_back(route);
}

}  // namespace airgap
