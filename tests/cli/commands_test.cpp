#include <csignal>

#include "core/json.hpp"
#include "core/messages.hpp"
#include "core/process.hpp"
#include "core/socket.hpp"
#include "tests/cli/site.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {

TEST_CASE_METHOD(Site, "node: dry run, setup, a second run, drift and rollback") {
  const auto original = snapshot_of(root);
  const Outcome preview = node({"setup", "--dry-run"});
  CHECK(preview.ok());
  CHECK_THAT(preview.out, ContainsSubstring("+* soft nofile 65536\n") &&
                              ContainsSubstring("\n+++ /srv/environment\n") &&
                              !ContainsSubstring("secret"));
  CHECK(snapshot_of(root) == original);
  CHECK_FALSE(fs::exists(root / "var/lib/sky-airgap"));

  REQUIRE(node({"setup"}).ok());
  CHECK_THAT(node({"setup"}).out, ContainsSubstring("Nothing changed"));
  CHECK(node({"status"}).ok());

  fs::remove(root / "etc/security/limits.d/90-sky-airgap.conf");
  const Outcome drift = node({"status", "--json"});
  CHECK(drift.status == 1);
  CHECK(Json::parse(drift.out)["nodes"][0]["changes"][0]["path"] ==
        "/etc/security/limits.d/90-sky-airgap.conf");

  CHECK(node({"rollback"}).ok());
  CHECK(snapshot_of(root) == original);
  CHECK_FALSE(fs::exists(root / "var/lib/sky-airgap"));
}

TEST_CASE_METHOD(Site, "node: only the blobs that a machine lacks are sent") {
  bundle();
  const auto files_sent = [&] {
    return Json::parse(node({"setup", "--json"}).out)["nodes"][0]["content"]["files"];
  };
  CHECK(files_sent() == 1);
  CHECK(files_sent() == 0);
  fs::remove(root / "var/lib/sky-airgap/blobs/sha256" / Digest::of("words\n").hex());
  CHECK(node({"status"}).status == 1);
  CHECK(files_sent() == 1);
}

TEST_CASE_METHOD(Site, "node: a damaged bundle changes nothing") {
  bundle();
  write_file(dir / "airgap.bundle",
             replace_all(read_file(dir / "airgap.bundle"), "words\n", "wordz\n"));
  const auto original = snapshot_of(root);
  const Outcome outcome = node({"setup"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("error[hash-mismatch]"));
  CHECK(snapshot_of(root) == original);
  CHECK_THAT(sky({"verify", "airgap.bundle"}).err, ContainsSubstring("vocab.txt"));
}

TEST_CASE_METHOD(Site, "node: a bundle that is stale, or on no node, does not pass unnoticed") {
  bundle();
  configure("bundle: {files: [data/vocab.txt], pip: [six>=1]}\n");
  CHECK_THAT(node({"setup", "--dry-run"}).err, ContainsSubstring("six is not in the bundle"));
  fs::remove(dir / "airgap.bundle");
  CHECK_THAT(node({"status"}).out, ContainsSubstring("it has no bundle"));
}

TEST_CASE_METHOD(Site, "doctor: a log is read with no config") {
  write_file(dir / "pod.log", "starting\nBack-off pulling image: ErrImagePull\n");
  const Outcome outcome = sky({"doctor", "--log", "pod.log", "--json", "-f", "absent.yaml"});
  CHECK(outcome.status == 1);
  CHECK(Json::parse(outcome.out)["causes"][0]["line"] == 2);
}

TEST_CASE_METHOD(Site, "node: two setups do not interleave") {
  const auto held = try_lock(root);
  REQUIRE(held.has_value());
  CHECK_THAT(node({"setup"}).err, ContainsSubstring("error[busy]"));
}

TEST_CASE_METHOD(Site, "node: a host that refuses the connection is named, and the status is 1") {
  const std::string port = std::to_string(local_endpoint(listen_on({"127.0.0.1", 0}).get()).port);
  configure("nodes: [{host: 127.0.0.1, port: " + port + "}]\n");
  const Outcome outcome = sky({"node", "setup"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, ContainsSubstring("1 of 1 node failed: 127.0.0.1:" + port));
}

TEST_CASE_METHOD(Site, "bundle: verify, inspect and serve work on the result") {
  bundle();
  CHECK(sky({"verify", "airgap.bundle"}).ok());
  const Json artifact =
      Json::parse(sky({"inspect", "airgap.bundle", "--json"}).out)["artifacts"][0];
  CHECK(artifact["kind"] == "file");
  CHECK(artifact["sha256"] == Digest::of("words\n").hex());
  CHECK(artifact["size"] == 6);

  Child server{command({"serve", "airgap.bundle", "--listen", "127.0.0.1:0", "--json"})};
  PipeStream output{server.out.get(), -1};
  const std::string url = Json::parse(Messages{output}.receive_line().value_or(""))["url"];
  CHECK(run({{"curl", "-sS", "--noproxy", "*", url + "/files/vocab.txt"}}).out == "words\n");
  ::kill(server.pid(), SIGINT);
  CHECK(server.wait() == 0);
}

TEST_CASE_METHOD(Site, "bundle: a delta gets a name of its own, and each command knows it") {
  bundle();
  const Digest full = Digest::of_file(dir / "airgap.bundle");
  const Json base = Json::parse(sky({"inspect", "airgap.bundle", "--json"}).out);
  CHECK(!base.contains("delta"));
  write_file(dir / "data/more.txt", "more\n");
  configure("bundle: {files: [data]}\nnodes: [127.0.0.1]\n");
  CHECK_THAT(sky({"bundle", "--since", "airgap.bundle"}).out,
             ContainsSubstring("Next: sky-airgap node setup --bundle airgap.delta.bundle\n"));
  CHECK(Digest::of_file(dir / "airgap.bundle") == full);

  const std::string delta = "airgap.delta.bundle";
  CHECK_THAT(sky({"verify", delta}).out, ContainsSubstring("whole delta: 1 file checked, 1 left"));
  CHECK(Json::parse(sky({"verify", delta, "--json"}).out)["delta"]["base"]["id"] == base["id"]);
  const Json listed = Json::parse(sky({"inspect", delta, "--json"}).out);
  CHECK(listed["delta"]["held"] == Json{{"files", 1}, {"bytes", 5}});
  CHECK(listed["artifacts"][0]["omitted"] == false);
  CHECK(listed["artifacts"][1]["omitted"] == true);
  CHECK_THAT(sky({"inspect", delta}).out,
             ContainsSubstring("5 B   delta\n") && ContainsSubstring("6 B   base\n"));

  for (const Strings& arguments : {Strings{"serve", delta, "--listen", "127.0.0.1:0"},
                                   Strings{"sky", "setup", "--bundle", delta}}) {
    const Outcome outcome = sky(arguments);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("error[bundle-incomplete]") &&
                                ContainsSubstring("is a delta") && !ContainsSubstring("damaged"));
  }
  CHECK(sky({"bundle", "--since", "airgap.bundle", "-o", "airgap.bundle"}).status == 2);
  CHECK(sky({"bundle", "--since", "absent"}).status == 2);
  CHECK_THAT(sky({"bundle", "-o", "my copy"}).out, ContainsSubstring("setup --bundle 'my copy'\n"));
  CHECK_THAT(sky({"bundle"}).out, ContainsSubstring("Next: sky-airgap node setup\n"));
}

TEST_CASE_METHOD(Site, "inspect: a model is one row, whatever its files") {
  Store store{dir / "store"};
  const Manifest manifest{
      .artifacts = {{ArtifactKind::Model, "hf:lab/tiny", "1", store.add_bytes("a")},
                    {ArtifactKind::Model, "hf:lab/tiny", "1", store.add_bytes("bc")}}};
  BundleOutput output{dir.path()};
  Progress progress;
  REQUIRE(write_bundle(output, manifest, store, progress).empty());
  output.publish(dir / "a.bundle");
  CHECK_THAT(sky({"inspect", "a.bundle"}).out, ContainsSubstring("3 B in 2 files\n\n"));
  CHECK(Json::parse(sky({"inspect", "a.bundle", "--json"}).out)["artifacts"].size() == 2);
}

TEST_CASE_METHOD(Site, "cluster up: a delta that omits a manifest is refused before any node") {
  Store store{dir / "store"};
  const Blob blob = store.add_bytes("kind: DaemonSet\n");
  const Manifest manifest{
      .artifacts = {{ArtifactKind::Manifest, "cni.yaml", "", blob}},
      .kubernetes = KubernetesContent{"1.34.3", blob, blob, blob, "", "", {blob}}};
  const Baseline since{{"lock"}, {blob}};
  BundleOutput output{dir.path()};
  Progress progress;
  REQUIRE(write_bundle(output, manifest, store, progress, &since).empty());
  output.publish(dir / "a.bundle");
  configure("head: 127.0.0.1\nkubernetes: {version: 1.34.3}\n");
  CHECK_THAT(sky({"cluster", "up", "--bundle", "a.bundle"}).err,
             ContainsSubstring("error[bundle-incomplete]") && ContainsSubstring("cni.yaml"));
}

TEST_CASE_METHOD(Site, "init: its file loads, and an existing one is not overwritten") {
  CHECK(sky({"init"}).status == 2);
  REQUIRE(sky({"init", "-f", "new.yaml"}).ok());
  CHECK(node({"status", "-f", "new.yaml"}).status == 1);
}

TEST_CASE_METHOD(Site, "usage: a mistake gives status 2, and JSON when that was asked for") {
  CHECK_THAT(sky({"node", "setpu"}).err,
             ContainsSubstring("did you mean 'sky-airgap node setup'?"));
  CHECK(sky({"bundle", "--locked", "--update"}).status == 2);
  CHECK(sky({}).status == 2);
  CHECK(sky({"node", "setup", "--help"}).out.starts_with("Example: "));
  const Outcome outcome = sky({"bundle", "--json", "-f", "absent.yaml"});
  CHECK(outcome.status == 2);
  CHECK(Json::parse(outcome.out)["error"]["code"] == "config");
}

TEST_CASE_METHOD(Site, "setup: on a mounted system, a file that wins over ours gives status 1") {
  write_file(root / "etc/security/limits.d/99-site.conf", "* hard nofile 4096\n");
  for (const char* command : {"setup", "status"}) {
    const Outcome outcome = node({command});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("99-site.conf:1"));
    CHECK_THAT(outcome.out, !ContainsSubstring("Set up"));
  }
  fs::remove(root / "etc/security/limits.d/99-site.conf");
  CHECK(node({"status"}).ok());
}

}  // namespace airgap::test
