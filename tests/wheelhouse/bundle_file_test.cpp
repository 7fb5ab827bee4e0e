#include "wheelhouse/bundle/bundle_file.hpp"

#include <algorithm>

#include "core/process.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap::test {
namespace {

struct Packed {
  Packed() {
    for (const char* name : {"alpha", "beta"}) {
      const Blob blob = store.add_bytes(std::string(2000, name[0]));
      manifest.artifacts.push_back({ArtifactKind::File, name, "", blob});
      manifest.routes.push_back({std::string{"/files/"} + name, "text/plain", blob});
    }
    bytes = pack();
  }
  std::string pack() {
    BundleOutput output{dir.path()};
    REQUIRE(write_bundle(output, manifest, store, progress).empty());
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
  Progress progress;
  std::string bytes;
};

}  // namespace

TEST_CASE_METHOD(Packed, "bundle: plain tar and sha256sum can check it") {
  CHECK_NOTHROW(BundleFile{path}.verify(progress));
  const Outcome outcome =
      run({.argv = {"sh", "-c", "tar xf a.bundle && sha256sum -c manifest.sha256"},
           .directory = dir.path()});
  CHECK(outcome.out == "manifest.json: OK\n");
  CHECK(read_file(dir / "blobs/sha256" / manifest.routes[0].blob.digest.hex()) ==
        std::string(2000, 'a'));
}

TEST_CASE_METHOD(Packed, "bundle: the order in which content was found does not change a byte") {
  std::ranges::reverse(manifest.artifacts);
  std::ranges::reverse(manifest.routes);
  CHECK((pack() == bytes));
}

TEST_CASE_METHOD(Packed, "bundle: a flipped byte is found, and its file named") {
  std::string damaged = bytes;
  damaged[damaged.find(std::string(2000, 'b')) + 7] = 'x';
  const Error error = verify_error(damaged);
  CHECK(error.code == Code::BundleDamaged);
  CHECK_THAT(error.cause, ContainsSubstring("file beta") && !ContainsSubstring("alpha"));
  CHECK(verify_error(replace_all(bytes, "debian-12", "debian-13")).code == Code::BundleDamaged);
}

TEST_CASE_METHOD(Packed, "bundle: among large blobs, just the damaged one is found") {
  for (const char* name : {"x", "y", "z"}) {
    manifest.artifacts.push_back(
        {ArtifactKind::File, name, "", store.add_bytes(std::string(5000001, *name))});
  }
  std::string damaged = pack();
  CHECK_NOTHROW(BundleFile{path}.verify(progress));
  damaged[damaged.rfind("yyyy")] = '-';
  CHECK_THAT(verify_error(damaged).cause, ContainsSubstring("1 file:\n  file y"));

  const Blob& last = manifest.artifacts.back().blob;
  write_file(store.path_of(last.digest), std::string(5000000, 'z') + "-");
  BundleOutput output{dir.path()};
  CHECK(write_bundle(output, manifest, store, progress) == std::vector{last});
}

TEST_CASE_METHOD(Packed, "bundle: a copy that is cut short anywhere in its content is refused") {
  const std::size_t content_end = bytes.find_last_not_of('\0');
  for (std::size_t size = 0; size <= content_end; size += 97) {
    const Code code = verify_error(bytes.substr(0, size)).code;
    CHECK((code == Code::BundleDamaged || code == Code::BundleUnreadable));
  }
}

TEST_CASE_METHOD(Packed, "bundle: a damaged blob in the cache is reported, not packed unnoticed") {
  write_file(store.path_of(manifest.routes[1].blob.digest), std::string(2000, 'x'));
  BundleOutput output{dir.path()};
  CHECK(write_bundle(output, manifest, store, progress) == std::vector{manifest.routes[1].blob});
}

TEST_CASE_METHOD(Packed, "manifest: a newer format, or two files at one path, are refused") {
  const std::string newer = replace_all(manifest.serialize(), "\"format\":1", "\"format\":2");
  CHECK(error_from([&] { Manifest::parse(newer, "it"); }).code == Code::FormatTooNew);
  manifest.routes[1].path = manifest.routes[0].path;
  CHECK_THAT(error_from([&] { manifest.serialize(); }).cause, ContainsSubstring("/files/alpha"));
}

TEST_CASE("store: bytes with the wrong hash are not kept") {
  const TempDir dir;
  Store store{dir.path()};
  const auto add = [&] {
    store.add_stream([](const ByteSink& sink) { sink("wrong"); }, Digest::of("right"));
  };
  CHECK(error_from(add).code == Code::HashMismatch);
  CHECK(fs::is_empty(dir / "blobs/sha256"));
}

}  // namespace airgap::test
