#include "tests/bundler/model_fixtures.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap::test {
namespace {

bool is_large_file(const std::string& path) {
  return path.ends_with(".safetensors") || path.ends_with(".bin");
}

HttpReply hub_error(int status, const char* code) {
  return {.status = status, .headers = {{"X-Error-Code", code}}};
}

}  // namespace

FakeHub::FakeHub(Project& project) {
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME"}) {
    project.set(name, std::nullopt);
  }
  project.set("HF_ENDPOINT", url("/"));
  set_hook([this](const HttpRequest& request) { return reply_to(request); });
}

std::string FakeHub::commit(const std::string& repository, const Members& files,
                            const std::string& branch) {
  std::string id = Digest::of(dump(files)).hex().substr(0, 40);
  commits_[id] = files;
  refs_[repository][branch] = refs_[repository][id] = id;
  for (const auto& [path, bytes] : files) {
    write_file(storage.folder() / Digest::of(bytes).hex(), bytes);
  }
  return id;
}

HttpReply FakeHub::listing(const Members& files, const HttpRequest& request) const {
  constexpr std::size_t kPerPage = 2;
  const std::size_t page = parse_number(split(request.target, '=').back()).value_or(0);
  Json items = Json::array({{{"type", "directory"}, {"path", "folder"}}});
  std::size_t count = 0;
  for (const auto& [path, bytes] : files) {
    if (count++ / kPerPage != page) continue;
    items.push_back({{"type", "file"}, {"path", path}, {"size", bytes.size()}});
    items.back()["xetHash"] = "xet";
    if (is_large_file(path)) items.back()["lfs"] = {{"oid", Digest::of(bytes).hex()}};
  }
  HttpReply reply{.text = dump(items)};
  if ((page + 1) * kPerPage < count) {
    reply.headers = {
        {"Link", fmt::format("<{}?cursor={}>; rel=\"next\"", storage.url("/tree"), page + 1)}};
  }
  return reply;
}

HttpReply FakeHub::reply_to(const HttpRequest& request) const {
  const HubPath asked = HubPath::parse("/hf" + split(request.target, '?')[0]).value_or(HubPath{});
  if (const auto moved = renamed.find(asked.repository); moved != renamed.end()) {
    return {.status = 307,
            .headers = {{"Location", replace_all(request.target, moved->first, moved->second)}}};
  }
  if (!refs_.contains(asked.repository)) return {.status = 401};
  const auto& refs = refs_.at(asked.repository);
  if (!refs.contains(asked.revision)) return hub_error(404, "RevisionNotFound");
  const std::string& id = refs.at(asked.revision);
  const Members& files = commits_.at(id);
  if (asked.action == "tree") return listing(files, request);
  if (asked.action == "revision") {
    return {.text = dump({{"id", replace_all(asked.repository, "datasets/", "")},
                          {"sha", id},
                          {"pipeline_tag", "fill-mask"}})};
  }
  if (!gate_token.empty() && request.header("authorization") != "Bearer " + gate_token) {
    return hub_error(request.header("authorization").empty() ? 401 : 403, "GatedRepo");
  }
  const std::string path =
      percent_decode(request.target.substr(request.target.find(id) + id.size() + 1));
  if (!is_large_file(path)) return {.text = files.at(path)};
  return {.status = 302,
          .headers = {{"Location", storage.url("/" + Digest::of(files.at(path)).hex())}}};
}

FakeOllamaRegistry::FakeOllamaRegistry(Project& project) {
  project.set("OLLAMA_MODELS", std::nullopt);
  project.set("SKY_AIRGAP_OLLAMA_REGISTRY", url());
  set_hook([](const HttpRequest& request) -> std::optional<HttpReply> {
    const bool accepts = contains(request.header("accept"), "manifest.v2+json");
    if (accepts || !contains(request.target, "/manifests/")) return {};
    return HttpReply{.status = 400};
  });
}

std::string FakeOllamaRegistry::push(const std::string& name, const std::string& tag,
                                     const std::string& weights) {
  const fs::path top = folder() / "v2" / name;
  for (const std::string& bytes : {weights, std::string{kOllamaConfig}}) {
    write_file(top / "blobs" / oci_digest(Digest::of(bytes)), bytes);
  }
  write_file(top / "manifests" / tag, ollama_manifest_for(weights));
  return ollama_manifest_for(weights);
}

std::string ollama_manifest_for(const std::string& weights) {
  const auto layer = [](const char* type, const std::string& bytes) {
    return Json{
        {"mediaType", type}, {"digest", oci_digest(Digest::of(bytes))}, {"size", bytes.size()}};
  };
  return dump({{"schemaVersion", 2},
               {"config", layer("application/vnd.docker.container.image.v1+json", kOllamaConfig)},
               {"layers", Json::array({layer("application/vnd.ollama.image.model", weights)})}},
              1);
}

Members shared_below(const Project& project, const std::string& folder) {
  const BundleFile bundle{project.options.output};
  Members files;
  for (const auto& file : bundle.manifest().shared) {
    const auto blob = bundle.open(file.blob.digest);
    if (!blob || !file.path.starts_with(folder + "/")) continue;
    std::string& content = files[file.path.substr(folder.size() + 1)];
    blob->read([&](std::string_view bytes) { content += bytes; });
  }
  return files;
}

}  // namespace airgap::test
