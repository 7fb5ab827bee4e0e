// The mirror's /hf/, which stands in for the Hugging Face hub, and what Ollama asks of /v2/.
#include <algorithm>

#include "core/json.hpp"
#include "wheelhouse/mirror/mirror.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {
namespace {

constexpr const char* kHowToAddAModel =
    " is not in the bundle; 'sky-airgap bundle --add-missing' adds it";

// The clients choose their exception by the code, and print the message.
HttpReply hub_lacks(const char* code, const std::string& message) {
  return {.status = 404,
          .headers = {{"Content-Type", "application/json"},
                      {"X-Error-Code", code},
                      {"X-Error-Message", message}},
          .text = dump({{"error", message}}) + "\n"};
}

bool asks_for_whole_tree(std::string_view query) {
  return std::ranges::any_of(split(lower(trim(query, "?")), '&'), [](const std::string& pair) {
    return pair == "recursive=true" || pair == "recursive=1";
  });
}

}  // namespace

HttpReply Mirror::answer_as_hub(const std::string& path, const HttpRequest& request) const {
  const std::string sent = request.target.substr(0, request.target.find('?'));
  const auto asked = HubPath::parse(sent);
  std::string route = path;
  if (asked && asked->action == "tree") {
    if (route.ends_with('/')) route.pop_back();
    if (asks_for_whole_tree(request.target.substr(sent.size()))) route += kHubRecursiveMark;
  }
  if (const auto found = routes_at(route); !found.empty()) {
    return serve(*found.front(), request);
  }

  // Clients probe a bundled revision for optional files with HEAD, so only a GET is a miss. We omit
  // X-Repo-Commit, or they would cache the absence even after a later bundle adds the file.
  if (asked && has_route(hub_info_path(asked->repository, asked->revision))) {
    if (asked->action == "resolve" && request.method == "GET") options_.on_miss({path});
    return hub_lacks("EntryNotFound", "the bundle does not have this file of the model");
  }

  std::string entry;
  if (asked) {
    const std::string missed =
        hub_info_path(asked->repository, replace_all(asked->revision, "/", "%2F"));
    entry = model_entry_for(missed);
    options_.on_miss({missed, "models", entry});
  } else if (contains(path, "/datasets/") || contains(path, "/resolve/")) {
    options_.on_miss({path});  // Other paths are telemetry and the like, not misses.
  }
  const Fallback* hub = fallback_for(path);
  if (options_.proxy && hub != nullptr && sent.starts_with(kHubPath) &&
      !has(split(path, '/'), "..")) {
    return {.status = 302,
            .headers = {{"Location", hub->upstream + request.target.substr(kHubPath.size())}}};
  }
  if (!asked) return hub_lacks("RepoNotFound", "the mirror has only the bundle's models");
  const bool has_other_revision = hub_repositories_.contains(asked->repository);
  return hub_lacks(has_other_revision ? "RevisionNotFound" : "RepoNotFound",
                   entry + kHowToAddAModel);
}

HttpReply Mirror::answer_ollama(const std::string& path, const HttpRequest& request) const {
  const auto asked = RegistryPath::parse(path);
  const std::string route = asked ? ollama_route_path(*asked) : "";
  if (const auto found = routes_at(route); !found.empty()) {
    return serve(*found.front(), request);
  }
  const std::string entry = model_entry_for(route);
  if (!entry.empty()) options_.on_miss({route, "models", entry});
  const Json error{{"code", entry.empty() ? "BLOB_UNKNOWN" : "MANIFEST_UNKNOWN"},
                   {"message", entry.empty() ? "not in the bundle" : entry + kHowToAddAModel}};
  return {.status = 404,
          .headers = {{"Content-Type", "application/json"}},
          .text = dump({{"errors", Json::array({error})}}) + "\n"};
}

}  // namespace airgap
