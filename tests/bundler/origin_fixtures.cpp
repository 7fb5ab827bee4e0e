#include "tests/bundler/origin_fixtures.hpp"

#include "core/json.hpp"

namespace airgap::test {

WebOrigins::WebOrigins(Project& project) {
  project.request.mirror_https = true;
  write_file(project.scratch("web.crt"), issued_.authority);
  for (const char* name : {"SSL_CERT_FILE", "GIT_SSL_CAINFO"})
    project.set(name, project.scratch("web.crt"));
  for (const char* name : {"https_proxy", "http_proxy"}) project.set(name, url());
  project.set("no_proxy", "127.0.0.1");
  set_hook([this](const HttpRequest& request) { return reply_to(request); });
}

void WebOrigins::include(const std::string& name, const Upstream& other) const {
  fs::create_directory_symlink(other.folder(), folder() / name);
}

std::optional<HttpReply> WebOrigins::reply_to(const HttpRequest& request) const {
  if (request.method == "CONNECT") return HttpReply{.identity = TlsIdentity{issued_.identity}};
  const auto git = GitRequest::parse(request.origin + request.target);
  if (!git) return {};
  if (!login.empty() && request.header("authorization") != "Basic " + to_base64(login))
    return HttpReply{.status = 401, .headers = {{"WWW-Authenticate", "Basic realm=\"test\""}}};
  if (!git->action.starts_with("info/lfs/")) return git_back_end(request);
  Json batch = Json::parse(request.read_body().value_or(""));
  for (Json& object : batch["objects"]) {
    const std::string id = object["oid"];
    object["actions"]["download"]["href"] =
        join({git->repository_url, ".git/lfs/objects", id.substr(0, 2), id.substr(2, 2), id}, "/");
  }
  return HttpReply{.headers = {{"Content-Type", "application/vnd.git-lfs+json"}},
                   .text = dump({{"objects", batch["objects"]}})};
}

HttpReply WebOrigins::git_back_end(const HttpRequest& request) const {
  Strings target = split(request.target, '?');
  target.resize(2);
  const std::string answer = run({.argv = {"git", "http-backend"},
                                  .environment = {{"GIT_PROJECT_ROOT", folder()},
                                                  {"GIT_HTTP_EXPORT_ALL", "1"},
                                                  {"GIT_PROTOCOL", request.header("git-protocol")},
                                                  {"REQUEST_METHOD", request.method},
                                                  {"CONTENT_TYPE", request.header("content-type")},
                                                  {"PATH_INFO", target[0]},
                                                  {"QUERY_STRING", target[1]}},
                                  .input = request.read_body().value_or("")})
                                 .out;
  const std::size_t end = answer.find("\r\n\r\n");
  HttpReply reply{.status = answer.starts_with("Status: 404") ? 404 : 200,
                  .text = answer.substr(end + 4)};
  for (const auto& line : lines_of(answer.substr(0, end))) {
    if (line.starts_with("Content-Type: "))
      reply.headers.emplace_back("Content-Type", trim(line.substr(14)));
  }
  return reply;
}

GitUpstream::GitUpstream(const WebOrigins& web, const std::string& name)
    : folder(web.folder() / (name + ".git")), url("https://git.example/" + name + ".git") {
  fs::create_directories(folder);
  git({"init", "--quiet", "--initial-branch=trunk"});
}

std::string GitUpstream::git(Strings arguments) const {
  arguments.insert(arguments.begin(),
                   {"git", "-c", "user.name=Test", "-c", "user.email=test@example.org"});
  return std::string{trim(test::output_of({.argv = std::move(arguments), .directory = folder}))};
}

std::string GitUpstream::commit(const Members& files) const {
  for (const auto& [path, bytes] : files) {
    write_file(folder / path, bytes);
    git({"add", path});
  }
  git({"commit", "--quiet", "--allow-empty", "--message", "More"});
  return git({"rev-parse", "HEAD"});
}

OfflineShell::OfflineShell(const fs::path& bundle)
    : bundle_(bundle), server_(bundle_.manifest(), bundle_, options()) {}

MirrorOptions OfflineShell::options() {
  Strings hosts;
  for (const auto& origin : bundle_.manifest().web_origins())
    add_once(hosts, Url::parse(origin).value_or(Url{}).host);
  const IssuedCertificate issued = issue_certificate(hosts);
  write_file(home / "mirror.crt", issued.authority);
  return {.on_miss =
              [this](const Miss& miss) {
                const std::scoped_lock lock{mutex_};
                misses_.insert(miss);
              },
          .tunnels = {{TlsIdentity{issued.identity}}}};
}

Outcome OfflineShell::try_to(const std::string& script) const {
  Command shell{.argv = {"bash", "-euc", script},
                .environment = {{"HOME", home.path()},
                                {"PATH", "/usr/bin:/bin:" + tools_dir().string()},
                                {"MIRROR", server_.url()},
                                {"https_proxy", server_.url()},
                                {"http_proxy", server_.url()},
                                {"no_proxy", "127.0.0.1"},
                                {"PIP_CONFIG_FILE", "/dev/null"},
                                {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                                {"UV_NO_CONFIG", "1"}},
                .inherit_environment = false,
                .directory = home.path(),
                .timeout = std::chrono::seconds{300}};
  for (const char* name : {"PIP_INDEX_URL", "UV_INDEX_URL"})
    shell.environment[name] = server_.url() + "/pypi/simple/";
  for (const char* name :
       {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "MAMBA_SSL_VERIFY"})
    shell.environment[name] = home / "mirror.crt";
  return run(shell);
}

std::string OfflineShell::output_of(const std::string& script) const {
  const Outcome outcome = try_to(script);
  INFO(script << "\n" << outcome.out << outcome.err);
  REQUIRE(outcome.ok());
  return std::string{trim(outcome.out)};
}

Strings OfflineShell::misses() const {
  const std::scoped_lock lock{mutex_};
  Strings texts;
  for (const Miss& miss : misses_)
    texts.push_back(miss.name.empty() ? miss.path : miss.kind + " " + miss.name);
  return texts;
}

}  // namespace airgap::test
