#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

TEST_CASE("files: each is served by its full name, and by its base name when that is its own") {
  Project project;
  Upstream upstream;
  write_file(upstream.folder() / "dl/tool 1+.tgz", "tool");
  write_file(project.file("data/a/vocab.txt"), "a");
  write_file(project.file("data/b/vocab.txt"), "b");
  write_file(project.file("data/empty"), "");
  write_file(project.file("../common/notes.md"), "notes");
  project.request.files =
      entries({upstream.url("/dl/tool%201+.tgz#sha256=" + Digest::of("tool").hex()), "data/",
               "data/empty", "../common/notes.md"});
  project.bundle();

  const Served served{project.options.output};
  CHECK(served.get("/files/tool 1+.tgz") == "tool");
  CHECK(served.get("/files/" + upstream.url("/dl/tool 1+.tgz").substr(7)) == "tool");
  CHECK(served.get("/files/data/a/vocab.txt") == "a");
  CHECK(served.get("/files/data/b/vocab.txt") == "b");
  CHECK(!served.get("/files/vocab.txt"));
  CHECK(served.get("/files/empty") == "");
  CHECK(served.get("/files/notes.md") == "notes");
  CHECK_THAT(project.lock(), !ContainsSubstring(project.scratch("").string()));
}

TEST_CASE("files: a web page is not taken for the file") {
  Project project;
  Upstream upstream;
  const std::string page = "\n<!DOCTYPE html><p>Welcome</p>";
  for (const char* name : {"tool.tgz", "page.html"}) write_file(upstream.folder() / name, page);
  write_file(upstream.folder() / "download", page + R"(<input type="password">)");
  for (const char* path : {"/tool.tgz", "/download"}) {
    project.request.files = entries({upstream.url(path)});
    CHECK_THAT(project.failure().cause,
               ContainsSubstring("airgap.yaml:1") && ContainsSubstring("gives a web page"));
  }
  project.request.files = entries(
      {upstream.url("/page.html"), upstream.url("/tool.tgz#sha256=" + Digest::of(page).hex())});
  CHECK(project.bundle().manifest.artifacts.size() == 2);
}

TEST_CASE("files: a mistake is named with its line, and leaves nothing behind") {
  Project project;
  Upstream upstream;
  write_file(upstream.folder() / "tool", "tool");
  write_file(project.file("good"), "good");
  for (const auto& [entry, code] : std::map<std::string, Code>{
           {"missing.txt", Code::Config},
           {"ftp://files.example/tool", Code::Config},
           {upstream.url("/"), Code::Config},
           {upstream.url("/tool#sha256=12"), Code::Config},
           {upstream.url("/tool#sha256=" + Digest::of("other").hex()), Code::HashMismatch},
           {upstream.url("/absent", "ann:secret"), Code::DownloadFailed}}) {
    CAPTURE(entry);
    project.request.files = entries({"good", entry});
    const Error error = project.failure();
    CHECK(error.code == code);
    CHECK_THAT(error.cause, ContainsSubstring("airgap.yaml:2: ") && !ContainsSubstring("secret"));
    CHECK(std::distance(fs::directory_iterator{project.request.base_dir}, {}) == 1);
  }
}

TEST_CASE("files: a changed local file is refused under --locked, and pinned anew without") {
  Project project;
  write_file(project.file("data/vocab.txt"), "old");
  project.request.files = entries({"data"});
  project.bundle();

  write_file(project.file("data/vocab.txt"), "new");
  write_file(project.file("data/more.txt"), "more");
  const Error error = project.failure_locked();
  CHECK(error.code == Code::LockOutdated);
  CHECK_THAT(error.cause, ContainsSubstring("'data/vocab.txt' has changed") &&
                              ContainsSubstring("'data/more.txt' is new"));
  CHECK(project.bundle().pin_changes.size() == 2);
  CHECK(Served{project.options.output}.get("/files/vocab.txt") == "new");
}

TEST_CASE("files: --locked finds a change that keeps the size, in either of two equal files") {
  Project project;
  const auto write_both = [&] {
    for (const char* name : {"data/a", "data/b"}) write_file(project.file(name), noise(100000));
  };
  write_both();
  project.request.files = entries({"data"});
  project.bundle();
  const Digest before = project.bundle_hash();
  for (const std::string name : {"data/a", "data/b"}) {
    write_both();
    write_file(project.file(name), noise(100000, 2));
    const Error error = project.failure_locked();
    CHECK(error.code == Code::LockOutdated);
    CHECK_THAT(error.cause, ContainsSubstring("'" + name + "' has changed"));
    CHECK(project.bundle_hash() == before);
  }
}

TEST_CASE("files: a local file is not copied into the cache, and a folder never holds our output") {
  Project project;
  write_file(project.file("model.bin"), noise(1000));
  project.request.files = entries({"."});
  project.bundle();
  CHECK(!fs::exists(project.options.cache_dir / "blobs/sha256" / Digest::of(noise(1000)).hex()));
  CHECK(versions(project.bundle(), "file") == Strings{"model.bin"});
}

TEST_CASE("files: a URL whose content changed keeps its pin until it is updated") {
  Project project;
  Upstream upstream;
  write_file(upstream.folder() / "tool", "old");
  project.request.files = entries({upstream.url("/tool")});
  project.bundle();
  write_file(upstream.folder() / "tool", "new");
  CHECK(!project.bundle().lock_written);

  project.check_out_afresh();
  const Error error = project.failure();
  CHECK(error.code == Code::HashMismatch);
  CHECK_THAT(error.remedy, ContainsSubstring("--update tool"));
  project.update({"tool"});
  CHECK(Served{project.options.output}.get("/files/tool") == "new");
}

TEST_CASE("files: what the disk cannot hold is refused before it is downloaded") {
  Project project;
  Upstream upstream;
  write_file(upstream.folder() / "tool", "tool");
  project.request.files = entries({upstream.url("/tool")});
  project.bundle();
  project.check_out_afresh();
  write_file(project.options.lock_file,
             replace_all(project.lock(), "size = 4", "size = 4000000000000000000"));
  CHECK(project.failure().code == Code::DiskFull);
  CHECK(upstream.requests().size() == 1);
}

TEST_CASE("files: a login in netrc opens a private server") {
  Project project;
  Upstream upstream;
  upstream.require_login("ann:secret");
  write_file(upstream.folder() / "tool", "tool");
  project.request.files = entries({upstream.url("/tool")});
  CHECK_THAT(project.failure().remedy, ContainsSubstring(".netrc"));
  write_file(project.home() / ".netrc", "machine 127.0.0.1\n  login ann\n  password secret\n");
  CHECK(versions(project.bundle(), "file") == Strings{"tool"});
}

TEST_CASE("files: a token in a URL's query is sent, and is in no lock, bundle or error") {
  Project project;
  Upstream upstream;
  upstream.set_hook([](const HttpRequest& request) {
    return request.target == "/tool?token=hush&v=1" ? HttpReply{.text = "tool"}
                                                    : HttpReply{.status = 403};
  });
  project.request.files = entries({upstream.url("/tool?token=hush&v=1")});
  CHECK(versions(project.bundle(), "file").size() == 1);
  CHECK_THAT(project.lock() + read_file(project.options.output), !ContainsSubstring("hush"));
  project.check_out_afresh();
  CHECK(versions(project.bundle_locked(), "file").size() == 1);
  project.request.files = entries({upstream.url("/other?token=hush")});
  CHECK_THAT(describe(project.failure()), !ContainsSubstring("hush"));
}

}  // namespace
}  // namespace airgap::test
