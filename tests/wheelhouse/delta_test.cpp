#include "tests/support/support.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

struct PackedDelta {
  PackedDelta() {
    since.blobs.insert(add("old"));
    add("new");
    add("newer");
    bytes = pack(&since);
  }
  Blob add(const std::string& name) {
    const Blob blob = store.add_bytes("content of " + name + ".");
    manifest.artifacts.push_back({ArtifactKind::File, name, "", blob});
    return blob;
  }
  std::string pack(const Baseline* baseline) {
    BundleOutput output{dir.path()};
    REQUIRE(write_bundle(output, manifest, store, progress, baseline).empty());
    output.publish(path);
    return read_file(path);
  }
  Error verify_error(const std::string& content) {
    write_file(path, content);
    return error_from([&] { BundleFile{path}.verify(progress); });
  }

  TempDir dir;
  fs::path path = dir / "a.bundle";
  Store store{dir / "store"};
  Manifest manifest{.target = {"debian-12", "x86_64"}};
  Baseline since{{"bundle", Digest::of("base")}};
  Progress progress;
  std::string bytes;
};

}  // namespace

TEST_CASE_METHOD(PackedDelta, "delta: it is whole with only the new blobs, and has the full id") {
  const BundleFile delta{path};
  CHECK(delta.is_delta());
  CHECK(delta.base().value_or(DeltaBase{}).id == Digest::of("base"));
  CHECK_NOTHROW(delta.verify(progress));
  CHECK(!delta.open(manifest.artifacts[0].blob.digest));
  CHECK(delta.held_blobs() == std::set{manifest.artifacts[1].blob, manifest.artifacts[2].blob});

  CHECK_THAT(pack(nullptr), !ContainsSubstring("delta.json"));
  CHECK(!BundleFile{path}.is_delta());
  CHECK(BundleFile{path}.manifest_text() == delta.manifest_text());
}

TEST_CASE_METHOD(PackedDelta, "delta: its note does not grow with what it omits") {
  const std::size_t size = BundleMembers{path}.document(kDeltaMember).size();
  for (int i = 0; i < 20; ++i) since.blobs.insert(add("old " + std::to_string(i)));
  pack(&since);
  CHECK(BundleMembers{path}.document(kDeltaMember).size() == size);
}

TEST_CASE_METHOD(PackedDelta, "delta: a copy that is cut short does not pass for a smaller delta") {
  // Every 64 bytes includes each boundary between members.
  for (std::size_t size = 0; size <= bytes.find_last_not_of('\0'); size += 64) {
    const Code code = verify_error(bytes.substr(0, size)).code;
    CHECK((code == Code::BundleDamaged || code == Code::BundleUnreadable));
  }
  const Error error = verify_error(bytes.substr(0, bytes.rfind(kBlobMemberPrefix)));
  CHECK_THAT(error.cause, ContainsSubstring("should hold 2 files, and has 1"));
  CHECK_THAT(error.remedy, ContainsSubstring("--since"));
}

TEST_CASE_METHOD(PackedDelta, "delta: damage to a blob or to its note is found") {
  CHECK_THAT(verify_error(replace_all(bytes, "of newer.", "of NEWER.")).cause,
             ContainsSubstring("file newer"));
  for (const auto& [from, to] :
       std::map<std::string, std::string>{{Digest::of("base").hex(), Digest::of("other").hex()},
                                          {R"("kind":"bundle")", R"("kind":"bungle")"},
                                          {R"("files":2)", R"("files":1)"},
                                          {R"("seal")", R"("real")"}}) {
    CAPTURE(from);
    CHECK(verify_error(replace_all(bytes, from, to)).code == Code::BundleDamaged);
  }
  CHECK(verify_error(replace_all(bytes, R"("format":1,"seal")", R"("format":2,"seal")")).code ==
        Code::FormatTooNew);
}

TEST_CASE_METHOD(PackedDelta, "delta: who needs an omitted blob is told to use the full bundle") {
  const BundleFile delta{path};
  CHECK_NOTHROW(delta.require_held({manifest.artifacts[1].blob}, "serve"));
  const Error error = error_from([&] { delta.require_held(manifest.blobs(), "serve"); });
  CHECK(error.code == Code::BundleIncomplete);
  CHECK_THAT(error.cause, ContainsSubstring("is a delta") && ContainsSubstring("file old") &&
                              !ContainsSubstring("damaged"));
}

}  // namespace airgap::test
