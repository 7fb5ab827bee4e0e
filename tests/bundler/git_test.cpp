#include <fmt/format.h>

#include "tests/bundler/origin_fixtures.hpp"

namespace airgap::test {
namespace {

struct GitProject : Project {
  GitProject() {
    first = tool.commit({{"file", "one"}, {"large", noise(200000)}});
    tool.git({"tag", "--annotate", "--message", "First", "v1"});
    tool.git({"checkout", "--quiet", "-b", "feature/x"});
    tool.commit({{"file", "feature"}});
    tool.git({"checkout", "--quiet", "trunk"});
    tool.commit({{"file", "two"}});
    request.git = entries({tool.url});
  }
  std::string cloned(const std::string& script) const {
    return OfflineShell{options.output}.output_of(
        "git clone -q https://git.example/team/tool; cd tool; git fsck --no-dangling; " + script);
  }

  WebOrigins web{*this};
  GitUpstream tool{web, "team/tool"};
  std::string first;
};

}  // namespace

TEST_CASE_METHOD(GitProject, "git: real git clones the usual URL in each usual way") {
  // So many that git compresses its request.
  for (int count = 0; count < 30; ++count)
    tool.git({"branch", fmt::format("b{}", count),
              tool.git({"commit-tree", "-m", std::to_string(count), "HEAD^{tree}"})});
  CHECK(versions(bundle(), "git") ==
        Strings{"git.example/team/tool " + tool.git({"rev-parse", "HEAD"})});
  web.go_down();
  const OfflineShell shell{options.output};
  const auto clone = [&](const std::string& how, const std::string& then) {
    return shell.output_of("rm -rf tool; git clone -q " + how +
                           "; cd tool; git fsck --no-dangling; " + then);
  };
  CHECK(clone(tool.url, "git branch --show-current; cat file") == "trunk\ntwo");
  CHECK(clone("https://git.example/team/tool/",
              "git checkout -q " + first.substr(0, 7) + "; cat file") == "one");
  CHECK(clone(tool.url, "git pull -q; git checkout -q v1; git describe") == "v1");
  CHECK(clone("-b feature/x " + tool.url, "cat file") == "feature");
  CHECK(clone("--filter=blob:none " + tool.url, "cat file") == "two");
  CHECK(clone("--depth 1 -b v1 " + tool.url, "git rev-parse HEAD") == first);
  CHECK(clone("--depth 1 " + tool.url,
              "git pull -q; git rev-list --count HEAD; git fetch -q --unshallow; git rev-list "
              "--count HEAD") == "1\n2");
  CHECK(clone("--depth 5 " + tool.url, "git rev-list --count HEAD") == "2");
  CHECK(clone("$MIRROR/git/git.example/team/tool.git", "cat file") == "two");
  CHECK(shell.output_of(fmt::format(
            "git init -q bare; cd bare; git fetch -q --depth 1 {} {}; git show FETCH_HEAD:file",
            tool.url, first)) == "one");
  CHECK(shell.misses().empty());

  CHECK_THAT(shell.try_to("git -C tool push -q origin HEAD:new").err,
             ContainsSubstring("read-only"));
  CHECK(!shell.try_to("git clone -q https://git.example/team/other.git").ok());
  CHECK(shell.misses() == Strings{"git https://git.example/team/other.git"});
}

TEST_CASE_METHOD(GitProject,
                 "git: an entry with a revision brings only that, also without the key") {
  request.git = entries({tool.url + "@v1"});
  request.mirror_https = false;
  bundle();
  CHECK(
      OfflineShell{options.output}.output_of(
          "git clone -q $MIRROR/git/git.example/team/tool; cd tool; git describe; git branch -r") ==
      "v1");
}

TEST_CASE_METHOD(GitProject, "git: submodules and LFS files come with a clone") {
  const GitUpstream part{web, "team/part"};
  part.git({"lfs", "install", "--local"});
  part.git({"lfs", "track", "*.bin"});
  part.git({"add", ".gitattributes"});
  const std::string weights = noise(5000, 2);
  const std::string pinned = part.commit({{"my weights.bin", weights}});
  part.commit({{"my weights.bin", "newer"}});
  tool.git({"update-index", "--add", "--cacheinfo", "160000," + pinned + ",vendor/part"});
  tool.commit({{".gitmodules", "[submodule \"p\"]\npath = vendor/part\nurl = ../part.git\n"}});
  bundle();
  const Digest before = bundle_hash();
  check_out_afresh();
  bundle_locked();
  CHECK(bundle_hash() == before);

  web.go_down();
  const OfflineShell shell{options.output};
  CHECK(shell.output_of("git lfs install >&2; git clone -q --recursive " + tool.url +
                        "; sha256sum <tool/vendor/part/my*") == Digest::of(weights).hex() + "  -");
  CHECK(shell.misses().empty());
  request.git = entries({tool.url + " submodules=no"});
  CHECK(versions(bundle(), "git").size() == 1);
}

TEST_CASE_METHOD(GitProject, "git: the lock holds a commit, and a new one makes a small delta") {
  bundle();
  const OfflineShell old_pod{options.output};
  old_pod.output_of("git clone -q " + tool.url);
  // Back to content that the first pack has, which a second one must not repeat.
  tool.commit({{"file", "one"}});
  tool.commit({{"file", "three"}});
  request.git = entries({tool.url, tool.url + "@trunk"});
  bundle();
  CHECK(cloned("cat file") == "two");

  fs::copy(options.lock_file, scratch("old.lock"));
  CHECK(update({tool.url}).pin_changes.size() == 1);
  CHECK(cloned("cat file") == "three");
  CHECK(OfflineShell{options.output}.output_of("cd '" + (old_pod.home / "tool").string() +
                                               "'; git pull -q; cat file") == "three");

  const Digest before = bundle_hash();
  tool.git({"tag", "later", "HEAD~"});
  check_out_afresh();
  bundle_locked();
  CHECK(bundle_hash() == before);

  options.since = scratch("old.lock");
  options.output = file("delta");
  bundle_locked();
  CHECK(fs::file_size(options.output) < 30000);
}

TEST_CASE_METHOD(GitProject, "git: what a forced push withdrew leaves the bundle") {
  const std::string withdrawn = tool.commit({{"secret", "oops"}});
  bundle();
  tool.git({"reset", "--quiet", "--hard", "HEAD~"});
  update({});
  CHECK(cloned("git cat-file -e " + withdrawn + " || echo gone") == "gone");
}

TEST_CASE_METHOD(GitProject, "git: a login stays on the machine that bundles") {
  web.login = "me:hunter2";
  CHECK_THAT(describe(failure()), ContainsSubstring("airgap.yaml:1") &&
                                      ContainsSubstring("wants a login") &&
                                      ContainsSubstring(".netrc"));
  set("GIT_PASSWORD", "hunter2");
  request.git = entries({"https://me:${GIT_PASSWORD}@git.example/team/tool.git"});
  bundle();
  CHECK(cloned("cat file") == "two");
  CHECK(run({{"grep", "-rl", "hunter2", request.base_dir, options.cache_dir, home()}}).status == 1);
}

TEST_CASE_METHOD(GitProject, "git: bad entries are refused, and change nothing") {
  bundle();
  const auto before = std::pair{lock(), bundle_hash()};
  for (const auto& [entry, expected] :
       Members{{tool.url + "@gone", "no branch, tag or commit 'gone'"},
               {tool.url + "@--upload-pack=x", "no valid revision"},
               {tool.url + " v1", "URL@REVISION"},
               {"git@git.example:team/tool.git", "https://HOST/PATH"},
               {"https://git.example/team/none.git", "not found"},
               {"https://other.example/team/tool.git", "GIT_SSL_CAINFO"}}) {
    request.git = entries({entry});
    CHECK_THAT(describe(failure()),
               ContainsSubstring("airgap.yaml:1") && ContainsSubstring(expected));
  }
  CHECK(std::pair{lock(), bundle_hash()} == before);
}

}  // namespace airgap::test
