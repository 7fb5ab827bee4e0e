#include "bundler/download.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

using namespace std::chrono_literals;

struct Downloads {
  Downloads() { write_file(upstream.folder() / "file", content); }

  Fetched fetch(const Download& download, int attempts = 5) {
    return download_all({download}, access, {project.options.cache_dir, "test", attempts, 10ms},
                        project.warnings)[0];
  }
  Download known() const { return {upstream.url("/file"), Digest::of(content), content.size()}; }
  std::string stored(const Fetched& fetched) const {
    return read_file(Store{project.options.cache_dir}.path_of(fetched.value().digest));
  }

  // Promises the whole file, sends its first half and hangs up.
  HttpReply cut_reply() const {
    return {.take_over = [this](int socket) {
      send_all(socket,
               fmt::format("HTTP/1.1 200 OK\r\nETag: \"{}\"\r\nContent-Length: {}\r\n\r\n{}",
                           Digest::of(content).hex(), content.size(),
                           content.substr(0, content.size() / 2)));
    }};
  }
  void fail_first(int count, const HttpReply& reply) {
    upstream.set_hook([this, count, reply](const HttpRequest&) {
      return std::ssize(upstream.requests()) <= count ? std::optional{reply} : std::nullopt;
    });
  }

  Project project;
  Access access;
  std::string content = noise(300'000);
  Upstream upstream;
};

TEST_CASE_METHOD(Downloads, "download: a server's passing errors are outlasted") {
  fail_first(3, {.status = 503});
  CHECK(stored(fetch(known())) == content);
  CHECK(upstream.requests().size() == 4);
}

TEST_CASE_METHOD(Downloads, "download: a lasting error ends the attempts, and is named") {
  fail_first(99, {.status = 500});
  const Error error = error_from([&] { fetch(known(), 3).value(); });
  CHECK(error.code == Code::DownloadFailed);
  CHECK_THAT(error.cause, ContainsSubstring(upstream.url("/file")) && ContainsSubstring("500"));
  CHECK(upstream.requests().size() == 3);
}

TEST_CASE_METHOD(Downloads, "download: a file that is not there is asked for once") {
  CHECK(fetch({upstream.url("/other")}).absent);
  CHECK(upstream.requests().size() == 1);
}

TEST_CASE_METHOD(Downloads, "download: a cut transfer goes on from where it stopped") {
  fail_first(1, cut_reply());
  Download download = known();
  SECTION("in the same run") {
    const Fetched fetched = fetch(download);
    CHECK(stored(fetched) == content);
    CHECK(fetched.received_bytes == content.size());
  }
  SECTION("in the next run, with or without a hash") {
    for (const bool with_hash : {true, false}) {
      fail_first(static_cast<int>(upstream.requests().size()) + 1, cut_reply());
      if (!with_hash) download = {download.url};
      REQUIRE(fetch(download, 1).error);
      const Fetched fetched = fetch(download);
      CHECK(stored(fetched) == content);
      CHECK(fetched.received_bytes == content.size() / 2);
    }
  }
}

TEST_CASE_METHOD(Downloads, "download: halves of two versions are never joined") {
  fail_first(1, cut_reply());
  REQUIRE(fetch({upstream.url("/file")}, 1).error);
  const std::string newer = noise(content.size(), 2);
  write_file(upstream.folder() / "file", newer);
  CHECK(stored(fetch({upstream.url("/file")})) == newer);
}

TEST_CASE_METHOD(Downloads, "download: a reply that is not the file is refused") {
  for (const int status : {202, 204, 302, 304}) {
    fail_first(99, {.status = status});
    CHECK_THAT(error_from([&] { fetch({upstream.url("/file")}, 1).value(); }).cause,
               ContainsSubstring(fmt::format("answered {}", status)));
  }
}

TEST_CASE_METHOD(Downloads, "download: a range that does not fit is never taken as the rest") {
  fail_first(1, cut_reply());
  REQUIRE(fetch({upstream.url("/file")}, 1).error);
  const auto range = [&](const std::string& tag, std::size_t first, const std::string& bytes) {
    fail_first(
        2, {.status = 206,
            .headers = {{"ETag", '"' + tag + '"'},
                        {"Content-Range", fmt::format("bytes {}-{}/{}", first,
                                                      first + bytes.size() - 1, content.size())}},
            .text = bytes});
  };
  const std::size_t half = content.size() / 2;
  SECTION("of another version") { range("other", half, noise(half, 2)); }
  SECTION("from another place") { range(Digest::of(content).hex(), 0, content.substr(0, half)); }
  SECTION("too short") { range(Digest::of(content).hex(), half, content.substr(half, 10)); }
  CHECK((stored(fetch({upstream.url("/file")})) == content));
}

TEST_CASE_METHOD(Downloads, "download: a rate limit is waited out, visibly") {
  fail_first(1, {.status = 429, .headers = {{"RateLimit", R"("resolvers";r=0;t=1)"}}});
  const auto started = std::chrono::steady_clock::now();
  CHECK((stored(fetch(known())) == content));
  CHECK(std::chrono::steady_clock::now() - started >= 1s);
  CHECK_THAT(project.warnings.text, ContainsSubstring("wait 1 s") && ContainsSubstring("HF_TOKEN"));
}

TEST_CASE_METHOD(Downloads, "download: a damaged partial file costs only a fresh start") {
  const fs::path partial = project.options.cache_dir / "partial" / Digest::of(content).hex();
  for (const std::size_t size : {content.size() / 2, content.size() * 2}) {
    fs::remove_all(project.options.cache_dir);
    write_file(partial, noise(size, 7));
    CHECK(stored(fetch(known())) == content);
  }
}

TEST_CASE_METHOD(Downloads, "download: a server that ignores ranges still gives the right file") {
  write_file(project.options.cache_dir / "partial" / Digest::of(content).hex(),
             content.substr(0, 99));
  fail_first(99, {.text = content});
  CHECK(stored(fetch(known())) == content);
}

TEST_CASE_METHOD(Downloads, "download: wrong bytes never reach the cache") {
  fail_first(99, {.text = noise(content.size(), 3)});
  CHECK(error_from([&] { fetch(known()).value(); }).code == Code::HashMismatch);
  CHECK(!Store{project.options.cache_dir}.open(Digest::of(content)));
  CHECK(fs::is_empty(project.options.cache_dir / "partial"));
}

TEST_CASE_METHOD(Downloads, "download: files come side by side") {
  constexpr int kCount = 4;
  std::atomic<int> arrived = 0;
  upstream.set_hook([&](const HttpRequest& request) {
    ++arrived;
    for (int wait = 0; wait < 500 && arrived < kCount; ++wait) std::this_thread::sleep_for(10ms);
    return HttpReply{.status = arrived < kCount ? 403 : 200, .text = request.target};
  });
  std::vector<Download> downloads(kCount);
  for (int at = 0; at < kCount; ++at) downloads[at].url = upstream.url(fmt::format("/{}", at));
  const auto results =
      download_all(downloads, access, {project.options.cache_dir, "test"}, project.warnings);
  for (int at = 0; at < kCount; ++at) CHECK(stored(results[at]) == fmt::format("/{}", at));
}

TEST_CASE_METHOD(Downloads, "download: two runs that share a cache fetch a file once") {
  upstream.set_hook([](const HttpRequest&) {
    std::this_thread::sleep_for(200ms);
    return std::nullopt;
  });
  auto other = std::async(std::launch::async, [&] { return fetch(known()); });
  CHECK(stored(fetch(known())) == content);
  CHECK(stored(other.get()) == content);
  CHECK(upstream.requests().size() == 1);
}

TEST_CASE_METHOD(Downloads, "download: a login does not follow a redirect to another server") {
  Upstream front;
  front.set_hook([&](const HttpRequest&) {
    return HttpReply{.status = 302, .headers = {{"Location", upstream.url("/file")}}};
  });
  access.learn_from("index-url = " + front.url("/simple", "ann:se%40cret"));
  CHECK(stored(fetch({front.url("/file")})) == content);
  CHECK(front.requests().at(0).header("authorization") == "Basic " + to_base64("ann:se@cret"));
  CHECK(upstream.requests().at(0).header("authorization").empty());
}

}  // namespace
}  // namespace airgap::test
