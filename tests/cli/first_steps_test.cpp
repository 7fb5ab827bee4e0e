// What a new user meets: help, init, a dry run, up, and a bundle that carries the program.
#include "cli/config/config.hpp"
#include "cli/terminal/console.hpp"
#include "core/json.hpp"
#include "tests/bundler/fixtures.hpp"
#include "tests/cli/site.hpp"

namespace airgap::test {

TEST_CASE_METHOD(
    Site, "help: each command's opens with an example, fits 80 columns, and has a man page") {
  REQUIRE(sky({"write-manual", "share"}).ok());
  int count = 0;
  for (const auto& page : fs::directory_iterator{dir / "share/man/man1"}) {
    Strings arguments = split(page.path().stem().native(), '-');
    arguments.erase(arguments.begin(), arguments.begin() + 2);
    arguments.emplace_back("--help");
    CAPTURE(arguments);
    const std::string help = sky(arguments).out;
    CHECK(help.starts_with("Example: sky-airgap "));
    for (const auto& line : lines_of(help))
      CHECK(line.substr(std::min<std::size_t>(line.size(), 80)).empty());
    ++count;
  }
  CHECK(count > 20);
}

TEST_CASE_METHOD(Site, "completion: bash offers commands, then that command's flags") {
  REQUIRE(sky({"write-manual", "share"}).ok());
  const auto offers = [&](const std::string& typed) {
    const char* script =
        R"sh(. share/bash-completion/completions/sky-airgap; COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_sky_airgap sky-airgap "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")sh";
    return run({.argv = {"bash", "-c", script, typed}, .directory = dir.path()}).out;
  };
  CHECK(offers("sky-airgap no") == "node\n");
  CHECK(offers("sky-airgap node -f x.yaml r") == "rollback remove\n");
  CHECK(offers("sky-airgap node setup --d") == "--dry-run\n");
  CHECK(offers("sky-airgap verify air") == "\n");
}

TEST_CASE("console: prose breaks between words, but not in what is to be pasted") {
  CHECK(
      wrap_prose("fix: it's best to run 'sky-airgap node setup' again\n  a listing that is long\n",
                 16) ==
      "fix: it's best\n  to run\n  'sky-airgap node setup'\n  again\n  a listing that is long\n");
}

TEST_CASE_METHOD(Site, "help: with no command, it lists them") {
  CHECK(sky({}).status == 2);
  CHECK_THAT(sky({}).err, ContainsSubstring("doctor"));
  CHECK_THAT(sky({"node"}).err, ContainsSubstring("rollback"));
}

TEST_CASE_METHOD(Site, "init: it finds a cluster's nodes, and states the target") {
  write_file(
      dir / "nodes.json",
      R"({"items": [{"metadata": {"name": "b1"}, "status": {"addresses": [{"address": "b1"}, {"type": "InternalIP", "address": "192.0.2.11"}]}}]})");
  write_atomically(dir / "kubectl", "#!/bin/sh\nexec /bin/cat nodes.json\n", 0755);
  Command init = command({"init", "-f", "found.yaml"});
  init.environment = {{"PATH", dir.path()}, {"HOME", dir.path()}};
  REQUIRE(run(init).ok());
  const Config config = Config::load(dir / "found.yaml");
  CHECK(config.nodes.at(0).host == "192.0.2.11");
  CHECK(config.bundle.target.os == this_os());

  REQUIRE(sky({"init", "-f", "given.yaml", "--nodes", "b[1-2,4],gpu"}).ok());
  CHECK(Config::load(dir / "given.yaml").nodes.size() == 4);
  CHECK(sky({"init", "-f", "bad.yaml", "--nodes", "b[1"}).status == 2);
  CHECK_FALSE(fs::exists(dir / "bad.yaml"));
}

TEST_CASE_METHOD(
    Site, "bundle --dry-run: it tells what is to download, and neither fetches nor writes it") {
  Upstream upstream;
  write_file(upstream.folder() / "weights", noise(5000));
  configure("bundle: {files: [data/vocab.txt, \"" + upstream.url("/weights") + "\"]}\n");
  REQUIRE(sky({"bundle"}).ok());
  fs::remove_all(dir / "cache");
  fs::remove(dir / "airgap.bundle");
  const Json forecast = Json::parse(sky({"bundle", "--dry-run", "--json"}).out);
  CHECK(forecast["to_download"] == Json{{"files", 1}, {"bytes", 5000}});
  CHECK(forecast["size"] == 5006);
  CHECK(upstream.requests().size() == 1);
  CHECK_FALSE(fs::exists(dir / "airgap.bundle"));
}

TEST_CASE_METHOD(Site, "up: it keeps a bundle that is current, and stops at the step that fails") {
  configure("bundle: {files: [data]}\nnodes: [{host: 127.0.0.1, port: 9}]\n");
  const Json first = Json::parse(sky({"up", "--json"}).out);
  CHECK(first["ok"] == false);
  REQUIRE(first["steps"].size() == 2);
  CHECK(first["steps"][0]["state"] == "done");
  CHECK(first["steps"][1]["result"]["nodes"][0]["error"]["code"] == "unreachable");
  CHECK_THAT(sky({"up"}).out, ContainsSubstring("Kept airgap.bundle"));
  write_file(dir / "data/vocab.txt", "other\n");
  CHECK_THAT(sky({"up"}).out, ContainsSubstring("Wrote airgap.bundle"));
  fs::remove_all(dir / "data");
  CHECK_THAT(sky({"up", "--bundle", "airgap.bundle"}).out,
             ContainsSubstring("bundle: skipped") && ContainsSubstring("FAILED: unreachable"));
}

TEST_CASE_METHOD(Site, "bundle --with-self: tar alone unpacks a program that runs, and no secret") {
  REQUIRE(sky({"keygen"}).ok());
  configure(
      "trust: [release.pub]\nbundle: {files: [data]}\n# https://conda.example/t/secret/main\n# "
      "https://other.example/t/secret\n");
  REQUIRE(sky({"bundle", "--with-self", "--sign", "release.key"}).ok());
  const TempDir site;
  const auto at_site = [&](const std::string& script) {
    return run({.argv = {"sh", "-c", script, dir / "airgap.bundle", dir / "release.pub"},
                .directory = site.path()});
  };
  REQUIRE(
      at_site(
          R"(tar -xf "$0" sky-airgap && minisign -V -m sky-airgap/SHA256SUMS -p "$1" && sha256sum -c sky-airgap/SHA256SUMS)")
          .ok());
  CHECK_THAT(at_site("ldd sky-airgap/bin/sky-airgap").out,
             ContainsSubstring("lib/sky-airgap/libcurl"));
  const std::string carried = read_file(site / "sky-airgap/airgap.yaml");
  CHECK_THAT(carried, !ContainsSubstring("secret"));
  const char* verify = R"(sky-airgap/bin/sky-airgap verify -f sky-airgap/airgap.yaml "$0")";
  CHECK_THAT(at_site(verify).err, ContainsSubstring("in place of its login"));
  write_file(site / "sky-airgap/airgap.yaml", replace_all(carried, "***@", ""));
  CHECK_THAT(at_site(verify).out, ContainsSubstring("signed by the trusted key"));

  REQUIRE(at_site(R"(echo more >sky-airgap/bin/extra && tar -rf "$0" sky-airgap/bin/extra)").ok());
  CHECK_THAT(at_site(verify).err, ContainsSubstring("do not match sky-airgap/SHA256SUMS"));
}

}  // namespace airgap::test
