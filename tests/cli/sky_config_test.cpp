#include "core/json.hpp"
#include "core/process.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

// The real program, with a home of its own, and only diff and a made-up kubectl on PATH.
struct SkyHead {
  SkyHead() {
    write_file(dir / "airgap.yaml", R"(
head: 10.0.0.1
nodes: ["10.0.0.[11-12]"]
bundle: {pip: [six]}
settings: {proxy: "http://me:secret@proxy.example:3128", no_proxy: [.corp.example]}
)");
    fs::create_directory(dir / "bin");
    fs::create_symlink(find_on_path("diff").value_or(""), dir / "bin/diff");
  }
  void give_kubectl(const std::string& script) const {
    write_atomically(dir / "bin/kubectl", "#!/bin/sh\n" + script, 0755);
  }
  Outcome sky_config(Strings arguments = {}) const {
    arguments.insert(arguments.begin(), {built_program("sky-airgap"), "sky", "config"});
    return run({.argv = std::move(arguments),
                .environment = {{"HOME", dir.path()}, {"PATH", dir / "bin"}},
                .inherit_environment = false,
                .directory = dir.path()});
  }

  TempDir dir;
  fs::path file = dir / ".sky/config.yaml";
};

constexpr const char* kAnsweringKubectl = R"(case $2 in
nodes) echo '{"items": [{"metadata": {"name": "blade-1"}, "spec": {"podCIDRs": ["10.42.1.0/24"]},
  "status": {"allocatable": {"cpu": "7900m", "memory": "16777216Ki"},
             "addresses": [{"type": "InternalIP", "address": "10.0.0.13"}]}}]}' ;;
servicecidrs) echo '{"items": [{"spec": {"cidrs": ["10.43.0.0/16", "fd00::/108"]}}]}' ;;
pods) echo '{"items": [
  {"metadata": {"labels": {"skypilot-cluster": "sky-serve-controller-1a2b3c4d-1a2b3c4d"}}},
  {"metadata": {"labels": {"skypilot-cluster": "sky-jobs-controller-ab-x1-9f"},
                "annotations": {"skypilot-cluster-name": "sky-jobs-controller-ab-cd"}}},
  {"metadata": {"labels": {"skypilot-cluster": "model-1-1a2b3c4d"}}}]}' ;;
esac
)";

}  // namespace

TEST_CASE_METHOD(SkyHead, "sky config: a dry run, a new file, and a second run") {
  const Outcome preview = sky_config({"--dry-run"});
  CHECK(preview.ok());
  CHECK_THAT(preview.out, ContainsSubstring("+allowed_clouds: [kubernetes]") &&
                              ContainsSubstring("***@proxy.example") &&
                              !ContainsSubstring("secret") && ContainsSubstring("modest"));
  CHECK(!fs::exists(dir / ".sky"));

  CHECK_THAT(sky_config().out, ContainsSubstring("sky api stop"));
  CHECK(fs::status(file).permissions() == fs::perms{0600});
  const std::string written = read_file(file);
  CHECK_THAT(written, ContainsSubstring("10.0.0.1,10.0.0.11,10.0.0.12,.corp.example,10.244.0.0/16,"
                                        "10.96.0.0/12,.svc,.cluster.local"));

  CHECK(sky_config().out == file.string() + ": nothing to change\n");
  CHECK(read_file(file) == written);
  CHECK(!fs::exists(file.string() + ".backup-1"));
}

TEST_CASE_METHOD(SkyHead, "sky config: each backup is new, and modes and symlinks stay") {
  fs::create_symlink("real.yaml", dir / "link.yaml");
  for (const char* text : {"# first\n", "# second\n"}) {
    write_atomically(dir / "real.yaml", text, 0640);
    CHECK(sky_config({"--config", "link.yaml"}).ok());
  }
  CHECK(read_file(dir / "link.yaml.backup-1") == "# first\n");
  CHECK(read_file(dir / "link.yaml.backup-2") == "# second\n");
  CHECK(fs::is_symlink(dir / "link.yaml"));
  for (const char* name : {"real.yaml", "link.yaml.backup-1"})
    CHECK(fs::status(dir / name).permissions() == fs::perms{0640});
}

TEST_CASE_METHOD(SkyHead, "sky config: the cluster gives sizes, ranges and stale controllers") {
  give_kubectl(kAnsweringKubectl);
  CHECK_THAT(sky_config().out, ContainsSubstring("  sky down sky-serve-controller-1a2b3c4d\n"
                                                 "  sky down sky-jobs-controller-ab-cd\n\n") &&
                                   !ContainsSubstring("note:"));
  CHECK_THAT(
      read_file(file),
      ContainsSubstring("cpus: 1.5\n      memory: 6\n") &&
          ContainsSubstring("10.0.0.13,blade-1,.corp.example,10.42.1.0/24,10.43.0.0/16,.svc"));
  CHECK_THAT(sky_config().out, !ContainsSubstring("sky down"));
}

TEST_CASE_METHOD(SkyHead, "sky config: the ranges agree with the addresses that pods really have") {
  write_file(dir / "airgap.yaml",
             "settings: {proxy: 'http://10.0.0.1:3128', no_proxy: ['fd00::/8']}\n");
  give_kubectl(R"(case $2 in
    nodes) echo '{"items": [{"spec": {"podCIDRs": ["10.244.0.0/24"]}}]}' ;;
    ippools*) echo '{"items": [{"spec": {"cidr": "172.20.0.0/14"}}]}' ;;
    pods) echo '{"items": [{"status": {"podIP": "172.21.0.4"}}, {"status": {"podIP": "192.168.7.7"}},
      {"spec": {"hostNetwork": true}, "status": {"podIP": "198.51.100.1"}}]}' ;;
  esac)");
  const Outcome outcome = sky_config({"--dry-run"});
  CHECK_THAT(outcome.out, ContainsSubstring("10.244.0.0/24,172.20.0.0/14,192.168.0.0/16,10.96") &&
                              ContainsSubstring("leaves out fd00::/8"));
}

TEST_CASE_METHOD(SkyHead, "sky config: a kubectl that fails or babbles is no answer") {
  for (const char* script : {"exit 1", "echo Please log in", R"(echo '{"items": null}')"}) {
    give_kubectl(script);
    const Json report = Json::parse(sky_config({"--dry-run", "--json"}).out);
    CHECK((report["ok"] == true && report["controllers_to_recreate"].is_null()));
  }
}

TEST_CASE_METHOD(SkyHead, "sky config: a fatal conflict gives 1, and the rest is written") {
  write_file(file, replace_all(read_file(source_dir() / "tests/skypilot/configs/operator.yaml"),
                               "http://me:", "me:"));
  CHECK_THAT(sky_config({"--dry-run", "--json"}).out, !ContainsSubstring("secret"));
  const Outcome outcome = sky_config({"--json"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, !ContainsSubstring("secret"));
  const Json conflict = Json::parse(outcome.out)["conflicts"][0];
  CHECK((conflict["fatal"] == true && conflict["topic"] == "proxy"));
  CHECK(lines_of(read_file(file))
            .at(conflict["line"].get<std::size_t>() - 1)
            .ends_with("HTTP_PROXY"));
  CHECK_THAT(read_file(file), ContainsSubstring("PIP_INDEX_URL"));
  CHECK(sky_config().status == 1);
}

TEST_CASE_METHOD(SkyHead, "sky config: a layout that is refused gives 2, and changes nothing") {
  const std::string text = "serve: &same {controller: {resources: {cpus: 1}}}\njobs: *same\n";
  write_file(file, text);
  const Outcome outcome = sky_config();
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("cloud: kubernetes") &&
                              ContainsSubstring("- name: PIP_INDEX_URL") &&
                              !ContainsSubstring("secret"));
  CHECK(read_file(file) == text);
  CHECK(sky_config({"--config", "bin"}).status == 2);
}

TEST_CASE_METHOD(SkyHead, "sky config: a site with nothing to bundle is told of --no-mirror") {
  write_file(dir / "airgap.yaml", "settings: {proxy: 'http://proxy.example:3128'}\n");
  CHECK_THAT(sky_config({"--dry-run"}).out,
             ContainsSubstring("--no-mirror") && ContainsSubstring("PIP_INDEX_URL"));
  CHECK(sky_config({"--no-mirror"}).ok());
  CHECK_THAT(read_file(file), ContainsSubstring("https_proxy") && !ContainsSubstring("hostPath"));
}

}  // namespace airgap::test
