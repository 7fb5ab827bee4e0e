// The mirror as a read-only server of git and Git LFS.
#include "core/json.hpp"
#include "wheelhouse/mirror/git_protocol.hpp"
#include "wheelhouse/mirror/mirror.hpp"

namespace airgap {
namespace {

HttpReply git_reply(const std::string& type, std::string text) {
  return {.headers = {{"Content-Type", "application/" + type}, {"Cache-Control", "no-cache"}},
          .text = std::move(text)};
}

}  // namespace

std::optional<HttpReply> Mirror::answer_as_git(const HttpRequest& request,
                                               const std::optional<Url>& at_origin) const {
  if (!at_origin && !request.target.starts_with(kGitPath)) return {};
  const auto asked =
      GitRequest::parse(at_origin ? at_origin->origin() + at_origin->path
                                  : "https://" + request.target.substr(kGitPath.size()));
  if (!asked) return {};
  const GitRoutes routes{git_repository_name(Url::parse(asked->repository_url).value_or(Url{}))};
  if (!has_route(routes.refs())) {
    // As for a file, --add-missing is led only to the bundle's own origins.
    options_.on_miss(at_origin ? classify_miss(asked->repository_url, "git")
                               : Miss{asked->repository_url});
    return plain(404, kHowToAddAMiss);
  }
  if (asked->action == "info/lfs/objects/batch") {
    const std::string own = at_origin ? at_origin->origin() + at_origin->path
                                      : "http://" + request.header("host") + request.target;
    return answer_lfs_batch(routes, own.substr(0, own.rfind('/') + 1), request);
  }
  if (asked->action.starts_with("info/lfs/")) {
    const auto found =
        routes_at(routes.large_file(asked->action.substr(asked->action.rfind('/') + 1)));
    return found.empty() ? plain(404, "not in the bundle") : serve(*found.front(), request);
  }
  const auto refs = open_route(routes.refs());
  if (!refs) return plain(500, kLostFromStore);
  if (asked->action == "git-upload-pack") return answer_upload_pack(routes, refs->text(), request);
  if (!request.target.ends_with("?service=git-upload-pack"))
    return plain(403, "the mirror is read-only");
  return git_reply("x-git-upload-pack-advertisement", git_advertisement(refs->text()));
}

HttpReply Mirror::answer_upload_pack(const GitRoutes& routes, const std::string& refs,
                                     const HttpRequest& request) const {
  const auto body = request.read_body();
  const auto answer = body ? answer_git_fetch(*body, refs) : std::nullopt;
  if (!answer) return plain(400, "not a request of git's of at most 1 MiB");
  HttpReply reply = git_reply("x-git-upload-pack-result", answer->text);
  if (!answer->pack_follows) return reply;
  const auto header = open_route(routes.header());
  const auto checksum = open_route(routes.checksum());
  if (!header || !checksum) return plain(500, kLostFromStore);
  reply.parts = {*header};
  for (std::size_t number = 0; has_route(routes.pack(number)); ++number) {
    const auto pack = open_route(routes.pack(number));
    if (!pack || pack->size_bytes < kPackHeaderBytes + kPackChecksumBytes)
      return plain(500, kLostFromStore);
    reply.parts.push_back(
        pack->slice(kPackHeaderBytes, pack->size_bytes - kPackHeaderBytes - kPackChecksumBytes));
  }
  reply.parts.push_back(*checksum);
  return reply;
}

// `folder` is the URL below which this client finds the files.
HttpReply Mirror::answer_lfs_batch(const GitRoutes& routes, const std::string& folder,
                                   const HttpRequest& request) const {
  // git-lfs asks for 100 files at a time, in about 10 KiB. The reply is many times as large.
  constexpr std::size_t kMostBytes = 128UL * 1024, kMostObjects = 1000;
  const std::string body = request.read_body().value_or("");
  const Json batch = body.size() > kMostBytes ? Json{} : Json::parse(body, nullptr, false);
  if (body.size() > kMostBytes ||
      (batch.contains("objects") && batch["objects"].size() > kMostObjects))
    return plain(413, "ask for fewer files at a time, with lfs.transfer.batchSize");
  if (field_at(batch, "/operation") != "download") return plain(403, "the mirror is read-only");
  Json objects = Json::array();
  for (std::size_t at = 0;
       batch.contains("objects") && batch["objects"].is_array() && at < batch["objects"].size();
       ++at) {
    const Json& wanted = batch["objects"][at];
    const std::string id = field_at(wanted, "/oid");
    Json& object =
        objects.emplace_back(Json{{"oid", id}, {"size", field_at<std::uint64_t>(wanted, "/size")}});
    if (has_route(routes.large_file(id))) {
      object["authenticated"] = true;
      object["actions"]["download"]["href"] = folder + id;
    } else {
      options_.on_miss({routes.large_file(id)});
      object["error"] = {{"code", 404},
                         {"message", "not in the bundle; list this revision under bundle.git"}};
    }
  }
  return git_reply("vnd.git-lfs+json", dump({{"transfer", "basic"}, {"objects", objects}}));
}

}  // namespace airgap
