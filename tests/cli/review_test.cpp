// What crosses the gap: parts for removable media, and what a reviewer is shown.
#include "cli/commands/commands.hpp"
#include "core/json.hpp"
#include "tests/cli/site.hpp"

namespace airgap::test {
namespace {

struct SplitSite : Site {
  SplitSite() {
    for (int number = 0; weights.size() < 300000; ++number)
      weights += Digest::of(std::to_string(number)).hex();
    write_file(dir / "data/weights", weights);
    configure("bundle: {files: [data]}\n");
    REQUIRE(sky({"bundle", "-o", "whole.bundle"}).ok());
    REQUIRE(sky({"bundle", "--split", "100kB"}).ok());
  }
  fs::path part(int number) const { return dir / ("airgap.bundle.00" + std::to_string(number)); }

  std::string weights;
};

}  // namespace

TEST_CASE_METHOD(SplitSite, "split: no part is too large, and every command takes the parts") {
  std::string joined;
  for (int number = 1; number <= 4; ++number) {
    CHECK(fs::file_size(part(number)) <= 100000);
    joined += read_file(part(number));
  }
  CHECK(Digest::of(joined) == Digest::of_file(dir / "whole.bundle"));
  CHECK(sky({"verify", "airgap.bundle"}).ok());
  CHECK(sky({"verify", "airgap.bundle.002"}).ok());
  CHECK_THAT(sky({"inspect", "airgap.bundle"}).out, ContainsSubstring("weights"));
  CHECK(sky({"bundle", "--since", "airgap.bundle"}).ok());
  REQUIRE(node({"setup"}).ok());
  CHECK(read_file(root / "var/lib/sky-airgap/blobs/sha256" / Digest::of(weights).hex()) == weights);

  Child server{command({"serve", "airgap.bundle", "--json", "--listen", "127.0.0.1:0"})};
  std::array<char, 4096> line{};
  const std::string url =
      Json::parse(std::string{line.data(), read_some(server.out.get(), line, "serve")})["url"];
  CHECK(run({.argv = {"curl", "-fsS", "--noproxy", "*", "-r", "1000-250999",
                      std::string{trim(url, "/")} + "/files/weights"}})
            .out == weights.substr(1000, 250000));

  REQUIRE(sky({"bundle", "--split", "200kB"}).ok());
  CHECK_FALSE(fs::exists(part(3)));
}

TEST_CASE_METHOD(SplitSite, "split: a missing, short, foreign or damaged part is named") {
  const auto original = snapshot_of(root);
  const std::string good = read_file(part(2));
  std::string flipped = good;
  flipped[50000] ^= 1;
  for (const auto& bytes :
       std::vector<std::optional<std::string>>{{}, good.substr(1), read_file(part(3)), flipped}) {
    fs::remove(part(2));
    if (bytes) write_file(part(2), *bytes);
    for (const Outcome& outcome : {sky({"verify", "airgap.bundle"}), node({"setup"})}) {
      CHECK(outcome.status == 1);
      CHECK_THAT(outcome.err,
                 ContainsSubstring("airgap.bundle.002") && !ContainsSubstring("airgap.bundle.003"));
    }
  }
  CHECK(snapshot_of(root) == original);
  for (const char* size : {"big", "1kB", "-5"})
    CHECK(sky({"bundle", std::string{"--split="} + size}).status == 2);
}

TEST_CASE_METHOD(Site, "inspect --diff: what is added, removed, or has other bytes") {
  configure("bundle: {files: [data]}\n");
  for (const char* name : {"data/gone", "data/same"}) write_file(dir / name, name);
  REQUIRE(sky({"bundle", "-o", "old.bundle"}).ok());
  fs::rename(dir / "data/gone", dir / "data/new");
  write_file(dir / "data/vocab.txt", "other words");
  REQUIRE(sky({"bundle"}).ok());
  const Json diff =
      Json::parse(sky({"inspect", "airgap.bundle", "--diff", "old.bundle", "--json"}).out);
  Strings changes;
  for (const Json& one : diff["changes"])
    changes.push_back(join({one["change"], one["name"]}, " "));
  CHECK(changes == Strings{"removed data/gone", "added data/new", "changed data/vocab.txt"});
  CHECK(diff["new_bytes"] == 11);
  CHECK_THAT(sky({"inspect", "old.bundle", "--diff", "old.bundle"}).out,
             ContainsSubstring("same content"));
}

TEST_CASE_METHOD(Site, "node remove: nothing of ours stays, and nothing of the operator's goes") {
  for (const char* name :
       {"notes.txt", "incoming/lock", "shares/202401011200/a", "runtimes/202401011200.csv"})
    write_file(root / "data/store" / name, "mine");
  const auto original = snapshot_of(root);
  for (const char* text : {"one", "two", "three"}) {
    write_file(dir / "data/vocab.txt", text);
    configure("bundle: {files: [data]}\nstore_dir: /data/store\n");
    REQUIRE(sky({"bundle"}).ok());
    REQUIRE(node({"setup"}).ok());
  }
  CHECK_FALSE(node({"remove"}).ok());
  CHECK(snapshot_of(root) != original);
  CHECK(Json::parse(node({"remove", "--yes", "--json"}).out)["nodes"][0]["state"] == "removed");
  CHECK(snapshot_of(root) == original);
  CHECK_FALSE(fs::exists(root / "var/lib/sky-airgap"));
  CHECK(Json::parse(node({"remove", "--yes", "--json"}).out)["nodes"][0]["state"] == "unchanged");
}

TEST_CASE_METHOD(Site, "node: a folder of the operator's images is never taken for a store") {
  write_file(root / "images/oci-layout", "{}");
  write_file(root / "images/blobs/sha256" / Digest::of("layer").hex(), "layer");
  const auto original = snapshot_of(root);
  bundle();
  configure("bundle: {files: [data/vocab.txt]}\nstore_dir: /images\n");
  CHECK_THAT(node({"setup"}).err, ContainsSubstring("OCI image layout"));
  CHECK(node({"remove", "--yes"}).ok());
  CHECK(snapshot_of(root) == original);
}

TEST_CASE_METHOD(Site, "node: a dry run shows none of the operator's secrets") {
  write_file(root / "srv/environment", "OTHER=hush\nHF_TOKEN=hush");
  const Outcome outcome = node({"setup", "--dry-run"});
  CHECK_THAT(outcome.out, ContainsSubstring("+HF_TOKEN=***") && !ContainsSubstring("hush") &&
                              !ContainsSubstring("secret"));
}

TEST_CASE("split: a part of 4 GiB fits FAT32") {
  for (const char* size : {"FAT32", "4GiB", "4G"}) CHECK(part_bytes_in(size) == 4294967295);
}

}  // namespace airgap::test
