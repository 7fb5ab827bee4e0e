#include "bundler/models/hub.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "bundler/query.hpp"
#include "core/json.hpp"
#include "core/process.hpp"
#include "wheelhouse/mirror/model_path.hpp"

namespace airgap {
namespace {

struct HubToken {
  std::string value, place;
};

HubToken find_hub_token() {
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    const std::string value{trim(environment_value(name).value_or(""))};
    if (!value.empty()) return {value, name};
  }
  std::vector<fs::path> files;
  if (const auto path = environment_value("HF_TOKEN_PATH")) files.emplace_back(*path);
  if (const auto home = environment_value("HF_HOME")) files.emplace_back(*home + "/token");
  if (const auto cache = environment_value("XDG_CACHE_HOME")) {
    files.emplace_back(*cache + "/huggingface/token");
  }
  files.emplace_back("~/.cache/huggingface/token");
  for (fs::path file : files) {
    file = expand_home(file);
    if (::access(file.c_str(), R_OK) != 0) continue;
    const std::string value{trim(decode_text(read_file(file)))};
    if (!value.empty()) return {value, file};
  }
  return {};
}

bool is_hub_commit(std::string_view text) { return text.size() == 40 && from_hex(text); }

// Empty unless it fits in a line of the lock.
std::string hub_word_in(const Json& info, const char* key) {
  const auto found = info.find(key);
  const std::string text = found != info.end() && found->is_string() ? *found : "";
  return is_word(text, "-_./") ? text : "";
}

// The query of a Link header's next page. A cache of the hub may pass on the hub's own host.
std::string next_hub_page(const std::string& links) {
  for (const auto& link : split(links, '<')) {
    const std::size_t query = link.find('?');
    const std::size_t end = link.find('>');
    if (query < end && contains(link, "rel=\"next\"")) return link.substr(query, end - query);
  }
  return {};
}

Error not_a_hub(const HubEntry& entry, const std::string& url, std::string_view why) {
  return {Code::DownloadFailed,
          entry.origin.says(fmt::format("the answer of {} is not a hub's: {}", url, why)),
          "check HF_ENDPOINT, and that no proxy answers with a page of its own"};
}

}  // namespace

std::string HubRevision::line() const {
  std::string text = fmt::format("{}@{} commit={} id={}", repository, revision, commit, id);
  if (!pipeline_tag.empty()) text += " pipeline_tag=" + pipeline_tag;
  if (!library_name.empty()) text += " library_name=" + library_name;
  return text;
}

std::vector<HubRevision> HubRevision::all_in(const Section& section) {
  std::vector<HubRevision> revisions;
  for (const auto& line : section.notes.list(kHubRevisionsNote)) {
    const Strings words = words_of(replace_all(line, "@", " revision="));
    const auto value = [&](std::string_view key) {
      const auto found =
          std::ranges::find_if(words, [&](const auto& word) { return word.starts_with(key); });
      return found == words.end() ? "" : found->substr(key.size());
    };
    const HubRevision& read = revisions.emplace_back(
        HubRevision{line.substr(0, line.find('@')), value("revision="), value("commit="),
                    value("id="), value("pipeline_tag="), value("library_name=")});
    if (!is_hub_repository(read.repository) || !is_hub_repository(read.id) ||
        !is_hub_revision(read.revision) || !is_hub_commit(read.commit)) {
      throw invalid_lock(fmt::format("the lock's line '{}' pins no commit", line));
    }
  }
  return revisions;
}

HubClient::HubClient(const Job& job, Supply& supply) : job_(job), supply_(supply) {
  const std::string written = environment_value("HF_ENDPOINT").value_or(kDefaultHub);
  const auto url = Url::parse(written);
  if (!url || !is_web_url(written)) {
    throw Error{Code::Config, "HF_ENDPOINT is not an http or https URL",
                fmt::format("set it to one such as {}, or unset it", kDefaultHub)};
  }
  endpoint_ = trim(url->public_text(), "/");
  supply.access.learn_from(written);
  if (!url->userinfo.empty()) return;

  const HubToken token = find_hub_token();
  if (std::ranges::any_of(token.value, [](char c) { return c <= ' ' || c > '~'; })) {
    throw Error{Code::Config, fmt::format("the token in {} is not one word", token.place),
                "keep only the token there, or run 'hf auth login' again"};
  }
  token_place_ = token.place;
  supply.access.set_bearer(*url, {token.value, token_remedy()});
}

std::string HubClient::token_remedy() const {
  return token_place_.empty()
             ? "set HF_TOKEN to the token of an account that may read it, or run 'hf auth login'"
             : fmt::format("check that the token in {} is valid, and that its account may read it",
                           token_place_);
}

Error HubClient::refusal(const HubEntry& entry, const Fetched& failed) const {
  Error error = failed.error.value_or(Error{Code::Internal, "no result", "report this as a bug"});
  const std::string code = failed.header("x-error-code");
  const std::string page = endpoint_ + "/" + entry.repository;
  if (code == "GatedRepo") {
    error.cause = fmt::format("'{}' is gated", entry.name());
    error.remedy = fmt::format("accept its terms at {}; then {}", page, token_remedy());
  } else if (code == "RevisionNotFound") {
    error.cause = fmt::format("'{}' has no revision '{}', or no longer the commit that was pinned",
                              entry.name(), entry.revision);
    error.remedy = fmt::format(
        "name a branch, tag or commit that {} shows; 'sky-airgap bundle --update' moves a pin",
        page);
  } else if (failed.absent || failed.status == 401 || failed.status == 403) {
    // Without a login, the hub does not say whether a repository exists.
    error.cause =
        fmt::format("'{}' does not exist, or needs a login: {}", entry.text(), error.cause);
    error.remedy = "check the name; if it is private or gated, " + token_remedy();
  }
  error.cause = entry.origin.says(error.cause);
  return error;
}

std::string HubClient::url_of(const HubRevision& revision, const std::string& path) const {
  return join({endpoint_, revision.id, "resolve", revision.commit, percent_encode_path(path)}, "/");
}

std::string HubClient::api_url_of(const std::string& repository) const {
  return endpoint_ + hub_api_path(repository).substr(kHubPath.size() - 1);
}

HubRevision HubClient::look_up(const HubEntry& entry) const {
  const std::string url = fmt::format("{}/revision/{}", api_url_of(entry.repository),
                                      replace_all(percent_encode_path(entry.revision), "/", "%2F"));
  const QueryReply reply = query_upstream(job_, supply_.access, {url});
  if (reply.fetched.error) throw refusal(entry, reply.fetched);
  const Json info = Json::parse(reply.text, nullptr, false);
  HubRevision found{entry.repository,
                    entry.revision,
                    hub_word_in(info, "sha"),
                    hub_word_in(info, "id"),
                    hub_word_in(info, "pipeline_tag"),
                    hub_word_in(info, "library_name")};
  if (!is_hub_commit(found.commit)) throw not_a_hub(entry, url, "it names no commit");
  if (is_hub_commit(entry.revision) && found.commit != lower(entry.revision)) {
    throw not_a_hub(entry, url, "it is about the commit " + found.commit);
  }
  if (entry.is_dataset()) found.id.insert(0, kHubDatasets);
  if (!is_hub_repository(found.id)) found.id = entry.repository;
  return found;
}

std::vector<HubFile> HubClient::list(const HubEntry& entry, const HubRevision& revision) const {
  const std::string url = fmt::format("{}/tree/{}", api_url_of(revision.id), revision.commit);
  std::vector<HubFile> files;
  std::set<std::string> pages;
  for (std::string page = "?recursive=true&expand=false"; !page.empty();) {
    if (!pages.insert(page).second) throw not_a_hub(entry, url, "its pages go round in a circle");
    const QueryReply reply = query_upstream(job_, supply_.access, {url + page});
    if (reply.fetched.error) throw refusal(entry, reply.fetched);
    try {
      for (const Json& item : Json::parse(reply.text).get<std::vector<Json>>()) {
        if (item.at("type") != "file") continue;
        HubFile file{item.at("path"), item.at("size")};
        if (!is_hub_file(file.path)) throw not_a_hub(entry, url, "it lists " + dump(file.path));
        // The hub shows a gated file's hash as asterisks to users who may not read it.
        if (const Json lfs = item.value("lfs", Json{}); lfs.is_object()) {
          file.digest = Digest::parse(lfs.value("oid", ""));
        }
        files.push_back(std::move(file));
      }
    } catch (const Json::exception&) {
      throw not_a_hub(entry, url, "it is no list of files");
    }
    page = next_hub_page(reply.fetched.header("link"));
  }
  return files;
}

std::vector<Blob> HubClient::fetch(const HubEntry& entry, const HubRevision& revision,
                                   const std::vector<HubFile>& files) const {
  std::vector<Download> downloads;
  downloads.reserve(files.size());
  for (const auto& file : files) {
    downloads.push_back({url_of(revision, file.path), file.digest, file.size_bytes});
  }
  const std::vector<Fetched> results = supply_.fetch(downloads);
  // One refusal ends the other downloads too, and only it has the hub's reason.
  for (const auto& result : results) {
    if (result.status == 401 || result.status == 403) throw refusal(entry, result);
  }
  std::vector<Blob> blobs;
  for (std::size_t at = 0; at < files.size(); ++at) {
    blobs.push_back(results[at].value());
    if (blobs.back().size_bytes != files[at].size_bytes) {
      throw not_a_hub(entry, downloads[at].url,
                      fmt::format("it has {} bytes, and the listing says {}",
                                  blobs.back().size_bytes, files[at].size_bytes));
    }
  }
  return blobs;
}

}  // namespace airgap
