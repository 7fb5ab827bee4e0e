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

// Lets a login succeed with any token. The mirror never looks at one.
HttpReply nobodys_account() {
  const Json token{{"displayName", "sky-airgap"}, {"role", "read"}};
  const Json account{{"type", "user"},
                     {"name", "sky-airgap"},
                     {"fullname", "The sky-airgap mirror"},
                     {"orgs", Json::array()},
                     {"auth", {{"type", "access_token"}, {"accessToken", token}}}};
  return {.headers = {{"Content-Type", "application/json"}}, .text = dump(account) + "\n"};
}

bool asks_for_whole_tree(std::string_view query) {
  return std::ranges::any_of(split(lower(trim(query, "?")), '&'), [](const std::string& pair) {
    return pair == "recursive=true" || pair == "recursive=1";
  });
}

}  // namespace

HttpReply Mirror::answer_as_hub(const std::string& path, const HttpRequest& request) const {
  if (manifest_.origins && path == "/hf/api/whoami-v2") return nobodys_account();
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
    if (asked->action == "paths-info")
      return describe_hub_paths(asked->repository, asked->revision, request);
    if (asked->action == "resolve" && request.method == "GET") options_.on_miss({path});
    return hub_lacks("EntryNotFound", "the bundle does not have this file of the model");
  }

  std::string entry;
  if (asked) {
    const std::string missed =
        hub_info_path(asked->repository, replace_all(asked->revision, "/", "%2F"));
    entry = model_entry_for(missed);
    options_.on_miss({missed, hub_list_for(missed), entry});
  } else if (contains(path, "/datasets/") || contains(path, "/resolve/")) {
    options_.on_miss({path});  // Other paths are telemetry and the like, not misses.
  }
  const Fallback* hub = fallback_for(path);
  // If we stand in for the hub, a redirect would only lead back here.
  const auto upstream = Url::parse(hub != nullptr ? hub->upstream : "");
  if (options_.proxy && hub != nullptr && upstream && !web_origins_.contains(upstream->origin()) &&
      sent.starts_with(kHubPath) && !has(split(path, '/'), "..")) {
    return {.status = 302,
            .headers = {{"Location", hub->upstream + request.target.substr(kHubPath.size())}}};
  }
  if (!asked) return hub_lacks("RepoNotFound", "the mirror has only the bundle's models");
  const bool has_other_revision = hub_repositories_.contains(asked->repository);
  return hub_lacks(has_other_revision ? "RevisionNotFound" : "RepoNotFound",
                   entry + kHowToAddAModel);
}

// Each path's item is taken from the listing of its folder.
HttpReply Mirror::describe_hub_paths(const std::string& repository, const std::string& revision,
                                     const HttpRequest& request) const {
  const std::string body = request.read_body().value_or("");
  Strings paths = field_at<Strings>(Json::parse(body, nullptr, false), "/paths");
  for (const auto& pair : split(body, '&')) {
    if (pair.starts_with("paths="))
      paths.push_back(percent_decode(replace_all(pair.substr(6), "+", " ")));
  }
  std::map<std::string, std::set<std::string>> by_folder;
  for (const auto& path : paths) by_folder[fs::path{path}.parent_path()].insert(path);
  Json items = Json::array();
  for (const auto& [folder, wanted] : by_folder) {
    const auto listing = open_route(hub_api_path(repository) + "/tree/" + revision +
                                    (folder.empty() ? "" : "/" + folder));
    for (const Json& item : listing ? Json::parse(listing->text()) : Json::array()) {
      if (wanted.contains(field_at(item, "/path"))) items.push_back(item);
    }
  }
  return {.headers = {{"Content-Type", "application/json"}}, .text = dump(items)};
}

HttpReply Mirror::answer_ollama(const std::string& path, const HttpRequest& request) const {
  const auto asked = RegistryPath::parse(path);
  const std::string route = asked ? ollama_route_path(*asked) : "";
  if (const auto found = routes_at(route); !found.empty()) {
    return serve(*found.front(), request);
  }
  const std::string entry = model_entry_for(route);
  // The entry names the default registry, so it would not bring another registry's model.
  const bool is_default = request.origin.empty() || request.origin.ends_with(kOllamaHost);
  if (!entry.empty())
    options_.on_miss(is_default ? Miss{route, "models", entry} : Miss{request.origin + path});
  const Json error{{"code", entry.empty() ? "BLOB_UNKNOWN" : "MANIFEST_UNKNOWN"},
                   {"message", entry.empty() ? "not in the bundle" : entry + kHowToAddAModel}};
  return {.status = 404,
          .headers = {{"Content-Type", "application/json"}},
          .text = dump({{"errors", Json::array({error})}}) + "\n"};
}

}  // namespace airgap
