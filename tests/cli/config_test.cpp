#include "cli/config/config.hpp"

#include <catch2/generators/catch_generators.hpp>

#include "cli/config/config_edit.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

Config parse(std::string_view text) { return Config::parse(text, "/site/airgap.yaml"); }

TEST_CASE("config: bundle.skypilot is a release, or a map") {
  const auto sky = [](const std::string& value) {
    return Config::parse("bundle: {skypilot: " + value + "}", "airgap.yaml").sky;
  };
  CHECK(sky("v0.10.0").version.value_or(Wanted{}).text == "0.10.0");
  CHECK(sky("Latest").version.value_or(Wanted{}).text == "latest");
  CHECK(sky("{version: 0.9.3, image: 'docker:one.example/app:1'}").image.value_or(Wanted{}).text ==
        "one.example/app:1");
  for (const char* wrong :
       {"true", "'>=0.9'", "{image: app}", "{version: 0.9.3, image: 'App Image'}", "[0.9.3]"}) {
    CHECK(error_from([&] { sky(wrong); }).code == Code::Config);
  }
}

}  // namespace

TEST_CASE("config: keep_free takes the sizes that --split takes") {
  CHECK(parse("keep_free: 20GB").wishes.keep_free_bytes == 20'000'000'000);
  CHECK(parse("keep_free: 1.5 GiB").wishes.keep_free_bytes == 3ULL << 29);
  CHECK(parse("keep_free: 0").wishes.keep_free_bytes == 0);
  CHECK_THAT(error_from([] { parse("keep_free: 20"); }).remedy, ContainsSubstring("20GiB"));
}

TEST_CASE("config: a setting that is off differs from one that is left out") {
  const Wishes off =
      parse("settings: {nofile: false, proxy: None, dns: [], hosts: no, ntp: off, inotify: false}")
          .wishes;
  CHECK(off.turned_off == Strings{"nofile", "proxy", "dns", "hosts", "ntp", "inotify"});
  CHECK((!off.nofile && !off.proxy && off.dns.empty() && off.ntp.empty() && !off.hosts));
  CHECK(parse("settings:\n  dns:\n  fuse: true\n").wishes.turned_off.empty());
}

TEST_CASE("config: every key lands where it belongs") {
  const Config config = parse(R"(
target: {os: Ubuntu-24.04, arch: arm64, python: 3.10}
bundle:
  pip: six
  apt: [rsync]
  conda:
install: {apt: [rsync, lsof], runtime: yes}
store_dir: /data/airgap/
cache_dir: ../cache
keep_free: 2 GiB
head: 10.0.0.1
ssh: &login {user: ubuntu, key: keys/id}
nodes:
  - 10.0.0.[11-12]
  - {<<: *login, host: gpu1, port: "2222", user: admin}
settings: {nofile: "65536", no_proxy: "*.corp.example, 10.1.0.0/16", dns: 10.0.0.1}
kubernetes: {pod_cidr: 10.9.0.0/16}
)");
  CHECK(config.bundle.target == Target{"ubuntu-24.04", "aarch64", "3.10"});
  CHECK(config.bundle.pip.at(0).origin.says("x") == "/site/airgap.yaml:4: x");
  CHECK(config.bundle.apt.size() == 2);
  CHECK(config.bundle.runtime);
  CHECK(config.cache_dir == "/cache");
  REQUIRE(config.nodes.size() == 3);
  CHECK(config.nodes[1].user + "@" + config.nodes[1].label() == "ubuntu@10.0.0.12");
  CHECK(config.nodes[2].user + "@" + config.nodes[2].label() == "admin@gpu1:2222");
  CHECK(config.nodes[2].key == "/site/keys/id");
  CHECK(config.wishes.store_dir == "/data/airgap");
  CHECK(config.wishes.keep_free_bytes == 2UL << 30);
  CHECK(config.wishes.nofile == 65536);
  CHECK(config.wishes.no_proxy == Strings{".corp.example", "10.1.0.0/16"});
  CHECK(config.wishes.hosts);
  CHECK(config.wishes.cluster_ranges == Strings{"10.9.0.0/16", "10.96.0.0/12"});
}

TEST_CASE("config: bad input gets the line, the cause and a remedy") {
  const auto [text, cause, remedy] = GENERATE(table<std::string, std::string, std::string>({
      {"settings:\n  nofiles: 4096", ":2: unknown key 'settings.nofiles'",
       "did you mean 'nofile'?"},
      {"head: 10.0.0.1\nhead: 10.0.0.2", ":2: head is already set on line 1", "keep one"},
      {"settings:\n  nofile: unlimited", ":2: settings.nofile is 'unlimited'", "whole number"},
      {"settings:\n  nofile: 64", ":2: settings.nofile is '64'", "from 1024"},
      {"settings:\n  fuse: maybe", ":2: settings.fuse", "true or false"},
      {"settings:\n  dns:\n    - ns.example", ":3: settings.dns has 'ns.example'", "IP address"},
      {"settings:\n  proxy: 10.0.0.1:3128", ":2: settings.proxy", "http://HOST:PORT"},
      {"settings:\n  proxy: http://u:secret$@h:1", ":2: settings.proxy", "%24"},
      {"settings:\n  ntp: \"a\\nb\"", ":2: settings.ntp holds a line break", "one line"},
      {"settings: [nofile]", ":1: settings must hold", "nofile, proxy"},
      {"settings:\n\tnofile: 4096", ":2: ", "spaces"},
      {"head:\xC2\xA0x\nnodes: [b1]", "not valid YAML", "line 1 has a non-breaking space"},
      {"```yaml\nnodes: [b1]\n```", "not valid YAML", "``` on line 1"},
      {"bundle:\n  pip: [ray[default]]", ":2: not valid YAML", "quote"},
      {"nodes:\n  - b[1-3]\n  - b2", ":3: nodes has b2 already, on line 2", "once"},
      {"nodes:\n  - me@b1", ":2: 'me@b1'", "user: USER"},
      {"nodes:\n  - {port: 22}", ":2: nodes has an entry with no host", "host:"},
      {"install: {apt: [openssh-server-]}", ":1: install.apt has", "NAME"},
      {"store_dir: data", ":1: store_dir is 'data'", "absolute"},
      {"target: {arch: sparc}", ":1: target.arch", "x86_64 or aarch64"},
      {"version: 2\nnew_key: 1", ":1: version is 2", "upgrade"},
      {"head: 10.0.0.1\n---\nnodes: [b1]", ":3: a second YAML document", "---"},
      {"nodes: &a [*a]", "nested too deeply", "anchors"},
      {"trust: [release.pub]", ":1: 'release.pub' is a key to trust", "keygen"},
  }));
  CAPTURE(text);
  const Error error = error_from([input = text] { parse(input); });
  CHECK(exit_status(error.code) == 2);
  CHECK_THAT(error.cause, ContainsSubstring("/site/airgap.yaml:") && ContainsSubstring(cause) &&
                              !ContainsSubstring("secret"));
  CHECK_THAT(error.remedy, ContainsSubstring(remedy));
}

TEST_CASE("config: each example loads") {
  int count = 0;
  for (const auto& entry : fs::recursive_directory_iterator{source_dir() / "examples"}) {
    if (entry.path().filename() != "airgap.yaml") continue;
    CHECK_FALSE(Config::load(entry.path()).nodes.empty());
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("config edit: entries are added, and all else keeps its bytes") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"bundle:\n  pip: [\"0\"] # why\n", "bundle:\n  pip: [\"0\", six] # why\n"},
      {"bundle:\n    pip:\n    - a  # why\n", "bundle:\n    pip:\n    - a  # why\n    - six\n"},
      {"bundle:\n  pip: # none\n  apt: []\n", "bundle:\n  pip: [six] # none\n  apt: []\n"},
      {"bundle:\n  pip: a # one\n", "bundle:\n  pip: [a, six] # one\n"},
      {"# caf\xC3\xA9\nbundle:\n  apt: [a]", "# caf\xC3\xA9\nbundle:\n  apt: [a]\n  pip: [six]"},
      {"bundle: {apt: [a]}\n", "bundle: {apt: [a], pip: [six]}\n"},
      {"\xEF\xBB\xBFhead: a\r\n", "\xEF\xBB\xBFhead: a\r\nbundle:\r\n  pip: [six]\r\n"},
  }));
  CHECK(with_bundle_entries(before, "f", {{"pip", {"six"}}}) == after);
}

TEST_CASE("config edit: a list that an alias shares is not edited; the lines to paste are given") {
  const Error error = error_from([] {
    with_bundle_entries("install: {apt: &same [a]}\nbundle: {apt: *same}\n", "f",
                        {{"apt", {"jq"}}});
  });
  CHECK_THAT(error.remedy, ContainsSubstring("apt: [jq]"));
}

}  // namespace airgap::test
