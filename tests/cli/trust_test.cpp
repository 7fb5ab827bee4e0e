#include <catch2/generators/catch_generators.hpp>

#include "protocol/setup.hpp"
#include "settings/wishes.hpp"
#include "tests/cli/site.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"

namespace airgap::test {
namespace {

struct SigningSite : Site {
  SigningSite() {
    REQUIRE(sky({"keygen"}).ok());
    configure("bundle: {files: [data]}\ntrust: [release.pub]\n");
  }
  Outcome minisign(Strings arguments, const std::string& typed = "") const {
    arguments.insert(arguments.begin(), "minisign");
    return run({.argv = arguments, .directory = dir.path(), .input = typed});
  }
  bool minisign_accepts(const std::string& key) const {
    REQUIRE(run({.argv = {"tar", "-xf", "airgap.bundle"}, .directory = dir.path()}).ok());
    return minisign({"-V", "-m", "manifest.json", "-p", key}).ok();
  }
  void require_refused(const std::string& why) const {
    const auto original = snapshot_of(root);
    for (const Outcome& outcome :
         {sky({"verify", "airgap.bundle"}),
          sky({"serve", "airgap.bundle", "--listen", "127.0.0.1:0"}), node({"setup"})}) {
      CHECK(outcome.status == 1);
      CHECK_THAT(outcome.err, ContainsSubstring("error[untrusted]") && ContainsSubstring(why));
    }
    CHECK(snapshot_of(root) == original);
    CHECK_FALSE(fs::exists(root / "var/lib/sky-airgap"));
  }
};

}  // namespace

TEST_CASE_METHOD(SigningSite,
                 "trust: the real minisign checks our signature, and signs with our key") {
  REQUIRE(sky({"bundle", "--sign", "release.key"}).ok());
  CHECK(minisign_accepts("release.pub"));
  REQUIRE(sky({"keygen", "other"}).ok());
  CHECK_FALSE(minisign_accepts("other.pub"));
  CHECK(Json::parse(sky({"verify", "airgap.bundle", "--json"}).out)["trusted"] == true);
  CHECK(node({"setup"}).ok());

  REQUIRE(minisign({"-S", "-m", "airgap.yaml", "-s", "release.key"}).ok());
  const PublicKeys keys{PublicKey::parse(read_file(dir / "release.pub"), "the key")};
  CHECK_NOTHROW(require_signed(read_file(dir / "airgap.yaml"),
                               read_file(dir / "airgap.yaml.minisig"), keys, "it"));
  CHECK(fs::status(dir / "release.key").permissions() == fs::perms{0600});
  CHECK(sky({"keygen"}).status == 2);
}

TEST_CASE_METHOD(SigningSite, "trust: a key of the real minisign signs, with its passphrase") {
  REQUIRE(
      minisign({"-G", "-f", "-p", "release.pub", "-s", "release.key"}, "open sesame\nopen sesame\n")
          .ok());
  CHECK_THAT(sky({"bundle", "--sign", "release.key"}).err, ContainsSubstring("has a passphrase"));
  Command sign = command({"bundle", "--sign", "release.key"});
  sign.environment["SKY_AIRGAP_SIGN_PASSPHRASE"] = "open sesame";
  REQUIRE(run(sign).ok());
  CHECK(minisign_accepts("release.pub"));
}

TEST_CASE_METHOD(SigningSite, "trust: an unsigned, foreign or altered bundle changes nothing") {
  REQUIRE(sky({"bundle"}).ok());
  require_refused("is not signed");
  CHECK(sky({"verify", "airgap.bundle", "-f", "airgap.yml"}).status == 2);

  REQUIRE(sky({"keygen", "other"}).ok());
  REQUIRE(sky({"bundle", "--sign", "other.key"}).ok());
  require_refused("is not in 'trust'");

  REQUIRE(sky({"bundle", "--sign", "release.key"}).ok());
  const std::string manifest = BundleFile{dir / "airgap.bundle"}.manifest_text();
  const std::string altered = replace_all(manifest, "vocab.txt", "vocab.exe");
  const std::string bytes = replace_all(read_file(dir / "airgap.bundle"), manifest, altered);
  write_file(dir / "airgap.bundle",
             replace_all(bytes, Digest::of(manifest).hex(), Digest::of(altered).hex()));
  require_refused("changed after it was signed");
}

TEST_CASE_METHOD(SigningSite, "trust: the agent checks for itself, whatever the head has passed") {
  REQUIRE(sky({"bundle", "--sign", "release.key"}).ok());
  const BundleFile bundle{dir / "airgap.bundle"};
  const bool is_signed = GENERATE(true, false);
  const std::string packed = run({.argv = {"gzip"}, .input = bundle.manifest_text()}).out;
  const Json request =
      encode(Assess{.purpose = Purpose::DryRun,
                    .trust = {PublicKey::parse(read_file(dir / "release.pub"), "the key")},
                    .signature = is_signed ? bundle.signature() : "",
                    .manifest_bytes = bundle.manifest_text().size(),
                    .packed_bytes = packed.size()});
  const Json reply =
      Json::parse(run({.argv = {built_program("sky-airgap-agent"), "session", "--root", root},
                       .input = dump(request) + "\n" + packed})
                      .out);
  CHECK(reply.value("/error/code"_json_pointer, "") == (is_signed ? "" : "untrusted"));
}

}  // namespace airgap::test
