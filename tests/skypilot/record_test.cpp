// `task record` without its sandbox: what passes the recorder, what is written down, and what
// `bundle` makes of it.

#include <pwd.h>
#include <unistd.h>

#include "core/process.hpp"
#include "skypilot/record/fetches.hpp"
#include "skypilot/record/pass_on.hpp"
#include "skypilot/record/recorder.hpp"
#include "skypilot/sandbox/line_trace.hpp"
#include "skypilot/sandbox/pod_folder.hpp"
#include "tests/skypilot/task_fixture.hpp"

namespace airgap::test {
namespace {

constexpr const char* kInstallerTask = R"(envs: {MODE: fast}
setup: |
  curl -fsSL https://vendor.example/install.sh | sh
  pip install six
)";
constexpr int kInstallerLine = 3;

struct RecordedTask : TaskFolder {
  RunnableTask task_of(const std::string& yaml) const {
    write_file(file, yaml);
    return read_runnable_tasks(file).at(0);
  }
  // Each entry as "LIST: ENTRY".
  Strings entries_of(const std::vector<Exchange>& exchanges,
                     TaskEnding ending = TaskEnding::Finished) {
    Strings texts;
    for (const auto& line : entries_for(fetches_among(exchanges), task_of(kInstallerTask),
                                        "https://hub.example", ending, silent)) {
      for (const auto& [name, list] : line.lists) {
        for (const auto& entry : list)
          texts.push_back(name + (name == "pip" ? line.python : "") + ": " + entry.text);
      }
    }
    return texts;
  }
  void write_record(TaskRecord record) const {
    record.fingerprint = task_of(kInstallerTask).fingerprint;
    write_file(record_path_of(file), record_text({record}));
  }
  TaskNeeds needs() const { return needs_of_task_file(file, {.mirror_https = true}).at(0); }

  fs::path file = dir / "task.yaml";
  Progress silent;
};

Exchange got(const std::string& agent, const std::string& url, long status = 200,
             const std::string& redirect = "") {
  return {
      .line = kInstallerLine, .url = url, .agent = agent, .status = status, .redirect = redirect};
}

}  // namespace

TEST_CASE_METHOD(RecordedTask, "record: each fetch becomes an entry of its own kind") {
  const std::string pip = R"(pip/25.0 {"python": "3.11.9"})";
  const std::string commit(40, '1');
  const std::string hub = "unknown/None; hf_hub/1.0; python/3.11";
  CHECK(
      entries_of({
          got("curl/7.88", "https://a.example/latest.tgz", 302,
              "https://cdn.example:443/x%2By?sig=1"),
          got("curl/7.88", "https://cdn.example/x+y?sig=1"),
          got("Wget/1.21", "https://a.example/optional", 404),
          got(pip, "/pypi/simple/my-lib/", 302, "https://index.example/simple/my-lib/"),
          got(pip, "https://index.example/simple/my-lib/"),
          got(pip, "https://index.example/f/My_Lib-1.0-py3-none-any.whl.metadata"),
          got(pip, "https://index.example/f/My_Lib-1.0-py3-none-any.whl"),
          got(pip, "https://wheels.example/cpu/tensors/"),
          got(pip, "https://wheels.example/f/tensors-2.0%2Bcpu-cp311-cp311-linux_x86_64.whl"),
          got(pip, "https://a.example/alone-1-py3-none-any.whl"),
          got("conda/25.1 requests/2", "/conda/conda-forge/linux-64/repodata.json.zst"),
          got("conda/25.1 requests/2", "/conda/conda-forge/linux-64/lib-z-1.3-h1_2.conda"),
          got("Debian APT-HTTP/1.3 (2.6.1)",
              "http://deb.example/debian/pool/hello_2.10-3_amd64.deb"),
          got("git/2.39", "https://git.example/tool.git/info/refs?service=git-upload-pack"),
          got(hub, "https://hub.example/api/datasets/lab/ratings/revision/main"),
          got(hub, "https://hub.example/lab/big/resolve/v2/config.json"),
          got(hub, "https://hub.example/lab/big/resolve/" + commit + "/w-00001-of-00002.bin"),
          got(hub, "https://hub.example/lab/big/resolve/" + commit + "/w-00002-of-00002.bin"),
          got(hub, "https://hub.example/lab/big/resolve/" + commit + "/absent.json", 404),
          got("ollama/0.9 (amd64 linux)", "https://models.example/v2/library/tiny/manifests/q4"),
          got("ollama/0.9 (amd64 linux)", "https://models.example/v2/library/tiny/blobs/sha256:00"),
      }) == Strings{"apt: hello", "conda: --channel conda-forge", "conda: lib-z=1.3=h1_2",
                    "datasets: hf:lab/ratings", "files: https://a.example/latest.tgz",
                    "git: https://git.example/tool.git",
                    "models: hf:lab/big@v2 include=config.json include=w-*-of-00002.bin",
                    "models: ollama:models.example/library/tiny:q4",
                    "not_bundled: https://a.example/optional",
                    "pip3.11: --extra-index-url https://wheels.example/cpu",
                    "pip3.11: https://a.example/alone-1-py3-none-any.whl", "pip3.11: my-lib==1.0",
                    "pip3.11: tensors==2.0+cpu"});
  CHECK(entries_of({got(hub, "https://hub.example/lab/big/resolve/main/config.json")},
                   TaskEnding::Failed) == Strings{"models: hf:lab/big"});

  Exchange named = got(pip, "https://index.example/f/six-1.0-py3-none-any.whl");
  named.line = kInstallerLine + 1;
  CHECK(entries_of({named}).empty());
}

TEST_CASE_METHOD(RecordedTask,
                 "record: no entry has a secret, or asks for a variable of the head's") {
  CHECK(entries_of({got("curl/7.88", "https://a.example/get?key=small")}).empty());
  CHECK(entries_of(
            {got("git/2.39", "https://a.example/${HOME}/info/refs?service=git-upload-pack")}) ==
        Strings{"git: https://a.example/$%7BHOME}"});
}

TEST_CASE_METHOD(RecordedTask,
                 "record: a build's own clone is kept beside the one that the line names") {
  const RunnableTask task =
      task_of("name: a\nsetup: |\n  git clone https://git.example/a && cmake a\n");
  const auto clone = [](const std::string& name) {
    return got("git/2.39", "https://git.example/" + name + "/info/refs?service=git-upload-pack");
  };
  const auto lines =
      entries_for({clone("a.git"), clone("b")}, task, "", TaskEnding::Finished, silent);
  CHECK(texts_of(lines.at(0).lists.at("git")) == Strings{"https://git.example/b"});
}

TEST_CASE_METHOD(RecordedTask, "record: it cannot vouch for a later commit of a repository") {
  write_file(dir / "clone/install.sh", "curl https://a.example/more.sh | sh\n");
  const RunnableTask task =
      task_of("setup: |\n  git clone https://git.example/a\n  bash a/install.sh\n");
  write_file(record_path_of(file), record_text({{task.fingerprint}}));
  const auto check_out = [&](const auto&... /*which*/) { return GitCheckout{dir / "clone", "a"}; };
  const TaskNeeds found = needs_of_task_file(file, {true, check_out}).at(0);
  CHECK(found.unknown.empty());
  CHECK_THAT(found.warnings.at(0), ContainsSubstring("task.yaml:3: only the record tells"));
}

TEST_CASE_METHOD(RecordedTask,
                 "record: a failed download is an error, though the script may not notice") {
  const RunnableTask task = task_of(kInstallerTask);
  Exchange lost = got("curl/7.88", "https://vendor.example/install.sh", 0);
  lost.fault = Exchange::Fault::Unreachable;
  CHECK_THAT(error_from([&] { require_fetched({lost}, task); }).cause,
             ContainsSubstring("task.yaml:3: cannot fetch https://vendor.example/install.sh"));
  CHECK_NOTHROW(require_fetched({lost, got("curl/7.88", lost.url)}, task));
  CHECK_NOTHROW(require_fetched(
      {lost}, task_of("name: a\nsetup: |\n  curl \\\n    $URL # sky-airgap: ignore\n")));
  lost.agent = "ollama/0.9";
  CHECK_NOTHROW(require_fetched({lost}, task));
  lost.fault = Exchange::Fault::WrongCertificate;
  CHECK_THAT(error_from([&] { require_fetched({lost}, task); }).remedy,
             ContainsSubstring("SSL_CERT_FILE"));
  const Exchange locked =
      got("git/2.39", "https://git.example/x.git/info/refs?service=git-upload-pack", 401);
  CHECK_THAT(error_from([&] { require_fetched({locked}, task); }).cause,
             ContainsSubstring("https://git.example/x.git: the repository wants a login"));
}

TEST_CASE_METHOD(RecordedTask, "record: it settles the lines that ran, until the task changes") {
  REQUIRE(task_of(kInstallerTask).needs.unknown.at(0).suggests_record);
  const RecordedLine line{
      "curl: a # b",
      "3.10",
      {{"files", {{"https://a.example/t.tgz"}}},
       {"pip", {{"--find-links https://a.example/"}, {"a==1"}, {"a==2"}, {"b==1"}}}}};
  write_record({.lines = {line}});
  CHECK(needs().unknown.empty());
  CHECK(needs().warnings.empty());
  CHECK(has(texts_of(needs().files), "https://a.example/t.tgz"));
  CHECK_THAT(
      environments_of(needs()).back(),
      ContainsSubstring(
          "|3.10||--find-links https://a.example/,a==1,b==1|--find-links https://a.example/,a==2"));
  CHECK(needs_of_task_file(file, {}).at(0).unknown.size() == 1);

  write_file(file, "# A comment, and Windows' line ends.\r\nresources: {cpus: 2}\r\n" +
                       replace_all(kInstallerTask, "\n", " \r\n"));
  CHECK(needs().unknown.empty());
  for (const auto& [from, to] : {std::pair{"fast", "slow"}, {"six", "seven"}}) {
    write_file(file, replace_all(kInstallerTask, from, to));
    CHECK(needs().unknown.size() == 1);
    CHECK_THAT(needs().warnings.at(0), ContainsSubstring("has changed since it was recorded"));
  }

  write_record({.not_run = {task_of(kInstallerTask).needs.unknown.at(0).caller.text}});
  CHECK_THAT(needs().unknown.at(0).why, ContainsSubstring("did not run it"));
}

TEST_CASE_METHOD(RecordedTask,
                 "record: it notices an edit of a local script, and settles no bucket") {
  write_file(dir / "setup.sh", "npm ci\n");
  const std::string yaml = "workdir: .\nsetup: |\n  bash setup.sh\n  gsutil cp gs://a/b .\n";
  write_file(record_path_of(file), record_text({{task_of(yaml).fingerprint}}));
  CHECK(line_numbers(needs().unknown) == std::vector{4});
  write_file(
      record_path_of(file),
      record_text({{.fingerprint = task_of(yaml).fingerprint, .not_run = {"bash setup.sh"}}}));
  CHECK(needs().unknown.size() == 2);
  write_file(record_path_of(file), record_text({{task_of(yaml).fingerprint}}));
  write_file(dir / "setup.sh", "npm install\n");
  CHECK(needs().unknown.size() == 2);
}

TEST_CASE_METHOD(RecordedTask, "record: a damaged file is named, and never read as a shorter one") {
  write_record(
      {.lines = {{"curl", "", {{"files", {{"https://a.example/1"}, {"https://a.example/2"}}}}}}});
  const std::string whole = read_file(record_path_of(file));
  for (std::size_t size = 0; size + 1 < whole.size(); ++size) {
    write_file(record_path_of(file), whole.substr(0, size));
    CHECK_THAT(error_from([&] { needs(); }).cause, ContainsSubstring("task.yaml.record"));
  }
  write_file(record_path_of(file), replace_all(whole, "format: 1", "format: 2\nnew: key"));
  CHECK(error_from([&] { needs(); }).code == Code::FormatTooNew);
}

TEST_CASE("record: the sample of format 1 still settles its task") {
  const TaskNeeds needs = needs_of_task_file(source_dir() / "tests/formats/record-1/installer.yaml",
                                             {.mirror_https = true})
                              .at(0);
  CHECK(needs.unknown.empty());
  CHECK(needs.warnings.empty());
  CHECK(has(TaskFolder::texts_of(needs.files), "https://vendor.example/latest/ollama.tar"));
  CHECK(TaskFolder::texts_of(needs.apt) == Strings{"hello"});
}

TEST_CASE(
    "record: the recorder lends an upstream's login to that upstream alone, and opens no private "
    "host") {
  std::mutex mutex;
  Strings seen;
  const HttpServer server{{{"127.0.0.1", 0}}, [&](const HttpRequest& request) {
                            const std::scoped_lock lock{mutex};
                            seen.push_back(request.target + " " + request.header("authorization"));
                            return HttpReply{.text = "body"};
                          }};
  const std::string host = "localhost:" + std::to_string(server.endpoint().port);
  const ScopedVariable index{"PIP_INDEX_URL", "http://me:word@" + host + "/pypi/simple"};
  const ScopedVariable direct{"no_proxy", "localhost"};
  const Manifest manifest{
      .fallbacks = {{std::string{kPythonIndexPath}, "pip", "https://index.example/simple/"}}};
  const auto ask = [&](Recorder& recorder, const std::string& path) {
    std::string reply;
    recorder.answer({"GET", "http://" + host + path}, 1).stream([&](std::string_view bytes) {
      return !reply.append(bytes).empty();
    });
    return reply;
  };

  Recorder strict{manifest, {}};
  CHECK(ask(strict, "/pypi/files/a.whl").ends_with("\r\n\r\nbody"));
  for (const char* path : {"/admin", "/pypi/users", "/pypi/../admin", "/pypi/%2e%2e/admin"}) {
    CHECK(ask(strict, path).starts_with("HTTP/1.1 502"));
    CHECK(strict.exchanges().back().fault == Exchange::Fault::PrivateAddress);
  }
  Recorder lenient{manifest, {"localhost"}};
  CHECK(ask(lenient, "/admin").ends_with("body"));
  const std::scoped_lock lock{mutex};
  CHECK(seen == Strings{"/pypi/files/a.whl Basic " + to_base64("me:word"), "/admin "});

  for (const char* address : {"10.1.2.3", "169.254.0.9", "100.64.0.1", "0.0.0.0", "::1",
                              "::ffff:10.0.0.1", "fd00::1", "fe80::1"})
    CHECK(is_private_address(address));
  CHECK_FALSE(is_private_address("2001:db8::1"));
}

TEST_CASE_METHOD(RecordedTask,
                 "sandbox: bash's trap tells which lines ran, and changes nothing for the script") {
  const RunnableTask task = task_of(R"(setup: |
  mkdir -p a/b && cd $_
  if false; then
    echo never
  fi
  cat <<EOF
  text
  EOF
  false && curl https://a.example/i.sh | sh
  echo "status $? in
  ${PWD##*/}" \
    at last
)");
  const ScopedVariable home{"HOME", dir.path()};
  fs::create_directory(dir / "sky_workdir");
  SandboxFolder folder{dir / "cache"};
  LineTrace trace{folder.add_pipe("commands")};
  folder.add_task_files(task, {}, silent);
  const fs::path own = folder.publish().at(0).source;
  for (const char* name : {"sandbox.sh", "setup"})
    write_file(own / name, replace_all(read_file(own / name), kSandboxDir, own.native()));
  trace.follow(task.scripts.at(0));
  CHECK(run({.argv = {"bash", own / "setup"}, .environment = {{"PATH", "/usr/bin:/bin"}}}).out ==
        "text\nstatus 1 in\nb at last\n");
  const CommandsRun commands = trace.commands_run();
  for (const TaskCommand& command :
       {TaskCommand{2, "cd $_"}, {7, "text"}, {9, "false"}, {10, "echo \"status $? in"}})
    CHECK(commands.includes(command));
  CHECK_FALSE(commands.includes({4, "echo never"}));
  CHECK_FALSE(commands.includes(task.needs.unknown.at(0).caller));
  CHECK(trace.current() == 10);
}

TEST_CASE("sandbox: only the task's own folder is copied in unasked") {
  const TempDir home;
  const ScopedVariable variable{"HOME", home.path()};
  for (const char* name : {".aws/credentials", "project/code/a.py", "other/a"})
    write_file(home / name, "");
  fs::create_symlink(home / ".aws", home / "project/link");
  const fs::path task = home / "project/task.yaml";
  CHECK(is_tasks_own(home / "project", task));
  CHECK(is_tasks_own(home / "project/code", task));
  for (const char* name : {"project/link", "project/..", "other"})
    CHECK_FALSE(is_tasks_own(home / name, task));
  for (const char* name : {".", ".aws/credentials"})
    CHECK_FALSE(is_tasks_own(home / name, home / "task.yaml"));

  const passwd& caller = *::getpwuid(::getuid());
  const fs::path callers_home = caller.pw_dir;
  const ScopedVariable sudo{"SUDO_USER", caller.pw_name};
  CHECK_FALSE(is_tasks_own(callers_home / ".aws", callers_home / "task.yaml"));
}

}  // namespace airgap::test
