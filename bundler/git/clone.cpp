#include "bundler/git/clone.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <unordered_set>

#include "wheelhouse/mirror/git_path.hpp"

namespace airgap {
namespace {

// It reads the login from the environment, as the arguments are there for all to see.
constexpr const char* kLoginHelper =
    R"(!f() { printf 'username=%s\npassword=%s\n' "$SKY_AIRGAP_GIT_USER" "$SKY_AIRGAP_GIT_PASSWORD"; }; f)";

Strings records_of(const std::string& output) {
  Strings records = split(output, '\0');
  std::erase(records, "");
  return records;
}

std::string one_per_line(const Strings& ids, const char* prefix = "") {
  std::string text;
  for (const auto& id : ids) text += prefix + id + "\n";
  return text;
}

std::string submodule_url(const std::string& written, const std::string& parent) {
  const auto url = Url::parse(parent);
  if (!url || (!written.starts_with("./") && !written.starts_with("../"))) return written;
  return url->origin() + fs::path{"/" + url->path + "/" + written}.lexically_normal().string();
}

Error failure_of_git(const std::string& url, const Outcome& outcome) {
  const std::string said = without_secrets(outcome.complaint());
  if (contains(said, "could not read Username") || contains(said, "could not read Password") ||
      contains(said, "Authentication failed") || contains(said, "error: 403") ||
      contains(said, "credentials")) {
    return {Code::DownloadFailed,
            fmt::format("{} does not exist, or wants a login:\n{}", url, said),
            "check the URL; put a login in ~/.netrc, or give git a credential helper"};
  }
  return {Code::DownloadFailed, fmt::format("git cannot fetch {}:\n{}", url, said),
          contains(lower(said), "certificate")
              ? "if that host has a private authority, name its certificate in GIT_SSL_CAINFO"
              : "check the URL, and this machine's network and proxy"};
}

}  // namespace

GitClone::GitClone(const Job& job, const Access& access, std::string url)
    : job_(job), access_(access), url_(std::move(url)) {
  if (!find_on_path("git"))
    throw Error{Code::ToolMissing, fmt::format("bundling {} needs git", url_),
                "install git on this machine"};
  const fs::path all = fs::absolute(job.options.cache_dir) / "git";
  folder_ = all / (Digest::of(git_repository_name(Url::parse(url_).value_or(Url{}))).short_hex() +
                   ".git");
  fs::create_directories(all);
  output_of(command({"init", "--quiet", "--bare", "--template="}));
}

// Free of the user's configuration, which could change a pack's bytes.
Command GitClone::command(const Strings& arguments, std::string input) const {
  Command git{.argv = {"git", "-c", "gc.auto=0", "-c", "maintenance.auto=false"},
              .environment = {{"GIT_DIR", folder_},
                              {"GIT_CONFIG_GLOBAL", "/dev/null"},
                              {"GIT_CONFIG_NOSYSTEM", "1"},
                              {"GIT_NO_REPLACE_OBJECTS", "1"},
                              {"LC_ALL", "C"}},
              .directory = job_.scratch,
              .input = std::move(input)};
  for (const char* name : {"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
                           "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"})
    git.environment[name] = std::nullopt;
  git.argv.insert(git.argv.end(), arguments.begin(), arguments.end());
  return git;
}

std::string GitClone::output_of(const Command& git) const {
  return run_checked(git, Code::ToolFailed,
                     fmt::format("if the cache is damaged, delete '{}'", folder_.string()));
}

// With the user's configuration: their logins, proxies and authorities.
Outcome GitClone::run_online(const Strings& arguments) const {
  Command git = command(arguments);
  for (const char* name : {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT"})
    git.environment.erase(name);
  git.environment["GIT_TERMINAL_PROMPT"] = "0";
  git.longest_stall = std::chrono::seconds{300};
  if (!access_.ca_file.empty() && !environment_value("GIT_SSL_CAINFO"))
    git.environment["GIT_SSL_CAINFO"] = access_.ca_file;
  const Url url = Url::parse(url_).value_or(Url{});
  if (const Access::Request login = access_.request_for(url);
      !login.user.empty() || !login.password.empty()) {
    const std::string key = "credential." + url.origin() + ".helper=";
    // The empty value drops the user's helpers, which would store this login.
    git.argv.insert(git.argv.begin() + 1, {"-c", key, "-c", key + kLoginHelper});
    git.environment["SKY_AIRGAP_GIT_USER"] = login.user;
    git.environment["SKY_AIRGAP_GIT_PASSWORD"] = login.password;
  }
  return run(git);
}

std::string GitClone::online_output_of(const Strings& arguments) const {
  const Outcome outcome = run_online(arguments);
  if (!outcome.ok()) throw failure_of_git(url_, outcome);
  return outcome.out;
}

const GitClone::Upstream& GitClone::fetch() {
  if (upstream_) return *upstream_;
  job_.progress.step("git", "fetching " + url_, 0);
  Upstream found;
  for (const auto& line : lines_of(online_output_of({"ls-remote", "--symref", url_, "HEAD"}))) {
    const Strings words = words_of(line);
    if (words.size() == 3 && words[0] == "ref:" && words[2] == "HEAD") found.branch = words[1];
    if (words.size() == 2 && words[1] == "HEAD") found.refs["HEAD"] = words[0];
  }
  online_output_of({"fetch", "--quiet", "--prune", "--no-tags", url_, "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*"});
  for (const auto& line :
       lines_of(run(command({"show-ref", "--dereference", "--heads", "--tags"})).out)) {
    if (const Strings words = words_of(line); words.size() == 2) found.refs[words[1]] = words[0];
  }
  // The branch may have moved between the two requests.
  if (found.refs.contains(found.branch)) found.refs["HEAD"] = found.refs.at(found.branch);
  return upstream_.emplace(std::move(found));
}

std::string GitClone::fetch_revision(const std::string& revision) {
  const std::string ref = "refs/fetched/" + Digest::of(revision).short_hex();
  const bool is_there =
      run_online({"fetch", "--quiet", "--no-tags", url_, "+" + revision + ":" + ref}).ok();
  return is_there ? commit_of(ref) : "";
}

void GitClone::add_pack(const OpenBlob& pack) {
  const TempDir scratch{folder_};
  {
    const Fd file = open_file(scratch / "new.pack", O_WRONLY | O_CREAT);
    pack.read([&](std::string_view bytes) { write_all(file.get(), bytes, folder_.native()); });
  }
  const std::string id{trim(output_of(command({"index-pack", scratch / "new.pack"})))};
  // git sees a pack once it has an index.
  for (const std::string ending : {".pack", ".idx"})
    fs::rename(scratch / ("new" + ending), folder_ / "objects/pack" / ("pack-" + id + ending));
}

bool GitClone::has(const Strings& objects) const {
  return !contains(output_of(command({"cat-file", "--batch-check"}, one_per_line(objects))),
                   " missing");
}

std::string GitClone::commit_of(const std::string& id) const {
  return std::string{
      trim(run(command({"rev-parse", "--quiet", "--verify", id + "^{commit}"})).out)};
}

bool GitClone::are_reachable(const Strings& objects, const Strings& from) const {
  return has(objects) && output_of(command({"rev-list", "--max-count=1", "--stdin"},
                                           one_per_line(objects) + one_per_line(from, "^")))
                             .empty();
}

std::vector<Submodule> GitClone::submodules_of(const std::string& commit) const {
  std::map<std::string, std::string> settings;
  for (const auto& record :
       records_of(run(command({"config", "-z", "--list", "--blob", commit + ":.gitmodules"})).out))
    settings[record.substr(0, record.find('\n'))] = record.substr(record.find('\n') + 1);
  std::vector<Submodule> submodules;
  for (const auto& [key, path] : settings) {
    if (!key.starts_with("submodule.") || !key.ends_with(".path")) continue;
    const std::string stem = key.substr(0, key.size() - 4);
    if (!settings.contains(stem + "url") ||
        (settings.contains(stem + "update") && settings.at(stem + "update") == "none"))
      continue;
    // The file may list a path that the commit no longer has.
    const Strings item = words_of(run(command({"ls-tree", commit, "--", path})).out);
    if (item.size() > 3 && item[1] == "commit")
      submodules.push_back({path, submodule_url(settings.at(stem + "url"), url_), item[2]});
  }
  return submodules;
}

GitClone::Pack GitClone::pack(const Strings& tips, const Strings& base) const {
  // With "--not", git may list an object that the base has too, and a clone refuses one that comes
  // twice.
  const std::string old = output_of(
      command({"rev-list", "--objects", "--no-object-names", "--stdin"}, one_per_line(base)));
  constexpr std::size_t kIdLength = 40;
  std::unordered_set<std::string_view> known;
  for (std::size_t at = 0; at < old.size(); at += kIdLength + 1)
    known.insert(std::string_view{old}.substr(at, kIdLength));
  Pack pack;
  std::string wanted;
  for (const auto& line : lines_of(output_of(command(
           {"rev-list", "--objects", "--stdin"}, one_per_line(tips) + one_per_line(base, "^"))))) {
    if (known.contains(std::string_view{line}.substr(0, kIdLength))) continue;
    wanted += line + "\n";
    ++pack.objects;
  }
  if (pack.objects == 0) return pack;

  job_.progress.step("git", "packing " + url_, 0);
  // From a repository with no refs, as git orders a pack by the tags that it sees.
  const TempDir scratch{job_.scratch};
  Command git = command({"init", "--quiet", "--bare", "--template="});
  git.environment["GIT_DIR"] = fs::absolute(scratch.path());
  output_of(git);
  write_file(scratch / "objects/info/alternates", (folder_ / "objects").string() + "\n");
  git.argv = {"git",
              "pack-objects",
              "--quiet",
              "--no-reuse-object",
              "--threads=1",
              "--delta-base-offset",
              fs::absolute(scratch / "new")};
  git.input = std::move(wanted);
  pack.blob = job_.depot.add_file(scratch / fmt::format("new-{}.pack", trim(output_of(git))));
  return pack;
}

std::map<std::string, Blob> GitClone::fetch_large_files(const std::string& commit) {
  if (!run(command({"grep", "--quiet", "filter=lfs", commit, "--", "*.gitattributes"})).ok())
    return {};
  if (!run_online({"lfs", "version"}).ok()) {
    throw Error{Code::ToolMissing, fmt::format("{} keeps files in Git LFS", url_),
                "install git-lfs on this machine, or write lfs=no after the repository's URL"};
  }
  job_.progress.step("git", "fetching the large files of " + url_, 0);
  const auto lfs = [&](Strings arguments) {
    arguments.insert(arguments.begin(),
                     {"-c", "remote.origin.url=" + url_, "-c", "lfs.storage=lfs", "-c",
                      "lfs.fetchinclude=", "-c", "lfs.fetchexclude=", "lfs"});
    return online_output_of(arguments);
  };
  lfs({"fetch", "origin", commit});
  std::map<std::string, Blob> files;
  // Each line is "SHA256 * PATH".
  for (const auto& line : lines_of(lfs({"ls-files", "--long", commit}))) {
    const auto digest = Digest::parse(line.substr(0, 64));
    if (!digest || line.size() < 68 || *digest == Digest::of("")) continue;
    const std::string hex = digest->hex();
    const fs::path stored = folder_ / "lfs/objects" / hex.substr(0, 2) / hex.substr(2, 2) / hex;
    const Blob blob = files[line.substr(67)] = {*digest, fs::file_size(stored)};
    if (job_.depot.has(blob)) continue;
    // git-lfs keeps its link, or it would download the file again for the next commit.
    const TempDir scratch{folder_};
    fs::create_hard_link(stored, scratch / hex);
    job_.depot.adopt_download(scratch / hex, blob);
  }
  return files;
}

void GitClone::check_out(const std::string& commit, const fs::path& folder) const {
  Command git =
      command({"clone", "--quiet", "--shared", "--no-checkout", "--template=", folder_, folder});
  git.environment["GIT_DIR"] = std::nullopt;
  output_of(git);
  git.argv = {"git", "-C", folder, "checkout", "--quiet", "--detach", commit};
  output_of(git);
}

}  // namespace airgap
