#include <algorithm>
#include <catch2/generators/catch_generators.hpp>

#include "tests/bundler/image_fixtures.hpp"

namespace airgap::test {
namespace {

struct Images {
  Images() { project.request.target = {.os = "debian-12", .arch = "x86_64"}; }

  BundleResult bundle(const Strings& list) {
    project.request.images = entries(list);
    return project.bundle();
  }
  Error failure(const Strings& list) {
    return error_from([&] { bundle(list); });
  }
  std::string app(const std::string& content, const std::string& platform = "linux/amd64") {
    return layout.image({base, {{"app", content}}}, platform);
  }

  Project project;
  Layout layout{project.file("layout")};
  const Members base{{"base", noise(100'000)}};
};

struct Pulled : Images {
  Registry registry{project, "one.example"};
};

// A classic archive, with uncompressed layers and no manifest, as `docker save` writes it.
void save(const Project& project, const std::string& file, const std::string& tags) {
  write_archive(project.scratch("layer.tar"), {{"app", file}});
  const std::string layer = read_file(project.scratch("layer.tar"));
  write_archive(
      project.file(file),
      {{"1/layer.tar", layer},
       {"c.json",
        R"({"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:)" +
            Digest::of(layer).hex() + "\"]}}"},
       {"manifest.json",
        R"([{"Config":"c.json","Layers":["1/layer.tar"],"RepoTags":)" + tags + "}]"}});
}

TEST_CASE_METHOD(Pulled, "images: a multi-platform index keeps its digest, with one platform") {
  Layout built{project.scratch("built"), GENERATE(Layout::Format::Oci, Layout::Format::Docker)};
  const std::string arm = built.image({{{"app", "arm"}}}, "linux/arm64/v8");
  const std::string index = built.index(
      {built.image({{{"proof", ""}}}, "unknown/unknown"), built.image({{{"app", "amd"}}}), arm});
  registry.push(built, index, "team/app:v1");
  project.request.target.arch = "aarch64";
  const BundleResult result =
      bundle({"one.example/team/app:v1", "one.example/team/app@" + digest_in(index)});

  CHECK(versions(result, "image") == Strings{"one.example/team/app v1"});
  CHECK(versions(result, "layer").size() == 1);
  CHECK(result.manifest.images.at(0).digest == digest_in(index));
  CHECK(pull(project, "one.example/team/app@" + digest_in(index), "arm64") == digest_in(arm));
  CHECK(pull(project, "team/app:v1", "arm64") == digest_in(arm));
}

TEST_CASE_METHOD(Pulled, "images: equal names from two registries stay apart; logins work") {
  const Registry second{project, "docker.io", Registry::Login::Required};
  registry.push(layout, app("one"), "library/app:latest");
  second.push(layout, app("two"), "library/app:latest");
  const Strings list{"one.example/library/app", "app"};
  CHECK_THAT(failure(list).remedy, ContainsSubstring("skopeo login docker.io"));

  write_file(project.home() / ".docker/config.json", R"({"auths": {")" + second.address() +
                                                         R"(": {"auth": ")" +
                                                         to_base64(Registry::kLogin) + "\"}}}");
  CHECK(versions(bundle(list), "image") ==
        Strings{"docker.io/library/app latest", "one.example/library/app latest"});
  CHECK(pull(project, "one.example/library/app") == digest_in(app("one")));
  CHECK(pull(project, "docker.io/library/app") == digest_in(app("two")));
  CHECK_THAT(project.lock(), !ContainsSubstring("sesame") && !ContainsSubstring("127.0.0.1"));
}

TEST_CASE_METHOD(Pulled, "images: a shared layer is downloaded once and stored once") {
  for (const std::string name : {"a", "b", "c"}) registry.push(layout, app(name), name + ":1");
  const BundleResult result = bundle({"one.example/a:1", "one.example/b:1"});
  CHECK(versions(result, "layer").size() == 3);
  CHECK(fs::file_size(project.options.output) < 150'000);
  const Blob shared = std::ranges::max(result.manifest.blobs(), {}, &Blob::size_bytes);

  // Now only the last bundle has it.
  fs::remove_all(project.options.cache_dir);
  CHECK(bundle({"one.example/c:1"}).downloaded_bytes < shared.size_bytes);
  CHECK(registry.downloads_of("sha256:" + shared.digest.hex()) == 1);
  CHECK(pull(project, "c:1") == digest_in(app("c")));
}

TEST_CASE_METHOD(Pulled, "images: a tag stays where the lock has it until it is updated") {
  const std::string first = layout.index({app("first")});
  registry.push(layout, first, "app:v1");
  registry.push(layout, app("other"), "app:v2");
  const BundleResult result = bundle({"one.example/app:v1"});
  const Digest hash = project.bundle_hash();
  registry.push(layout, app("second"), "app:v1");

  SECTION("with nothing changed, skopeo is not even needed") {
    project.set("PATH", "/nowhere");
    CHECK_FALSE(project.bundle().lock_written);
    CHECK(project.bundle_hash() == hash);
    const Error error = failure({"one.example/app:v2"});
    CHECK(error.code == Code::ToolMissing);
    CHECK_THAT(error.remedy, ContainsSubstring("apt-get install skopeo"));
  }
  SECTION("--locked gives the same bytes from an empty cache") {
    project.check_out_afresh();
    project.bundle_locked();
    CHECK(project.bundle_hash() == hash);
  }
  SECTION("a damaged layer in the cache is fetched again") {
    const Blob layer = std::ranges::max(result.manifest.blobs(), {}, &Blob::size_bytes);
    write_file(project.options.cache_dir / "blobs/sha256" / layer.digest.hex(),
               noise(layer.size_bytes, 7));
    fs::remove(project.options.output);
    project.bundle();
    CHECK(project.bundle_hash() == hash);
  }
  SECTION("an image that the registry has lost is named") {
    registry.lose("app");
    project.check_out_afresh();
    const Error error = project.failure_locked();
    CHECK(error.code == Code::PinLost);
    CHECK_THAT(error.cause, ContainsSubstring("one.example/app@" + digest_in(first)));
  }
  SECTION("a new entry does not move it, and --update does") {
    CHECK(bundle({"one.example/app:v1", "one.example/app:v2"}).manifest.images.at(0).digest ==
          digest_in(first));
    const BundleResult moved = project.update({"one.example/app:v1"});
    CHECK(moved.manifest.images.at(0).digest == digest_in(app("second")));
    REQUIRE(moved.pin_changes.size() == 1);
    CHECK(moved.pin_changes[0].name == "one.example/app");
  }
  SECTION("a tag beside a digest does not take the tag from the registry") {
    fs::remove(project.options.lock_file);
    bundle({"one.example/app:v1@" + digest_in(first), "one.example/app:v1"});
    CHECK(pull(project, "app:v1") == digest_in(app("second")));
    CHECK(pull(project, "app@" + digest_in(first)) == digest_in(app("first")));
  }
}

TEST_CASE_METHOD(Pulled, "images: one that is absent or for another platform is refused by name") {
  registry.push(layout, app("arm", "linux/arm64"), "single:1");
  registry.push(layout, layout.index({app("arm", "linux/arm64"), app("", "unknown/unknown")}),
                "multi:1");
  for (const std::string name : {"one.example/single:1", "one.example/multi:1"}) {
    CHECK(failure({name}).cause ==
          "airgap.yaml:1: " + name + " is not built for linux/amd64; it has linux/arm64");
  }
  CHECK(failure({"one.example/single:2"}).cause ==
        "airgap.yaml:1: the registry has no image one.example/single:2");
  CHECK_FALSE(fs::exists(project.options.lock_file));
}

TEST_CASE_METHOD(Images, "images: an OCI layout keeps its digests, as a folder or a tar") {
  const std::string index = layout.index({app("arm", "linux/arm64"), app("amd")});
  layout.name("one.example/app:v1", index);
  layout.name("one.example/tool:2", app("tool"));
  layout.name("v3", app("three"));
  output_of({.argv = {"tar", "-C", layout.folder(), "-cf", project.file("all.tar"), "."}});
  const std::string place = GENERATE("oci:layout", "oci-archive:all.tar");

  CHECK(versions(bundle({place + ":one.example/tool:2", place + ":two.example/x:v3"}), "image") ==
        Strings{"one.example/tool 2", "two.example/x v3"});
  // What a local image supplies is not asked of its registry.
  CHECK(versions(bundle({"one.example/tool:2", place}), "image") ==
        Strings{"one.example/app v1", "one.example/tool 2"});
  CHECK(pull(project, "app@" + digest_in(index)) == digest_in(app("amd")));

  const Digest hash = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == hash);
}

TEST_CASE_METHOD(Images, "images: a docker archive gives all its tags, or the one that is named") {
  const std::string file = GENERATE("app.tar", "app.tar.gz");
  save(project, file, R"(["app:1", "one.example/team/app:2"])");
  CHECK(versions(bundle({"docker-archive:" + file + ":app:1"}), "image") ==
        Strings{"docker.io/library/app 1"});
  const BundleResult result = bundle({"docker-archive:" + file});
  CHECK(versions(result, "image") == Strings{"docker.io/library/app 1", "one.example/team/app 2"});
  CHECK(pull(project, "team/app:2") == result.manifest.images.at(1).digest);

  const Digest hash = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == hash);

  save(project, file, R"(["app:3"])");
  CHECK(project.failure_locked().code == Code::LockOutdated);
  CHECK(versions(project.bundle(), "image") == Strings{"docker.io/library/app 3"});
}

TEST_CASE_METHOD(Pulled, "images: a digest that a docker archive has lost gets a warning") {
  layout.name("x", app("saved"));
  output_of({.argv = {"skopeo", "copy", "oci:layout:x", "docker-archive:app.tar:one.example/app:1"},
             .directory = project.request.base_dir});
  const std::string pinned = "one.example/app@" + digest_in(app("saved"));
  const BundleResult result = bundle({"docker-archive:app.tar", pinned});
  CHECK_THAT(project.warnings.text,
             ContainsSubstring("airgap.yaml:2: " + pinned + " is pinned by digest, but 'app.tar'"));
  CHECK(pull(project, "app:1") == result.manifest.images.at(0).digest);
}

TEST_CASE_METHOD(Images, "images: bad input is refused with its line") {
  layout.name("v1", app("one"));
  layout.name("v2", app("two"));
  save(project, "a.tar", R"(["app:1"])");
  save(project, "b.tar", R"(["app:1"])");
  save(project, "untagged.tar", "null");
  write_file(project.file("cut.tar"), read_file(project.file("a.tar")).substr(0, 1000));
  write_archive(project.file("export.tar"), {{"etc/hostname", "x"}});
  write_file(layout.folder() / "blobs/sha256" / digest_in(app("two")).substr(7), "{}");
  for (const auto& [entry, words] : std::map<std::string, std::string>{
           {"one.example/App:1", "is not an image's name"},
           {"one.example/app@sha256:12", "is not an image's name"},
           {"", "is not an image's name"},
           {"oci:absent", "there is no file or folder"},
           {"oci:.", "neither a tar nor an OCI layout"},
           {"oci:layout", "gives no image a full name"},
           {"oci:layout:app:v9", "has no image 'app:v9'"},
           {"oci:layout:app:v2", "lacks sha256:"},
           {"docker-archive:untagged.tar", "gives no image a full name"},
           {"docker-archive:export.tar", "holds no image"},
           {"docker-archive:cut.tar", "cannot unpack 'cut.tar'"},
           {"docker-archive:b.tar", "hold different images named docker.io/library/app:1"}}) {
    CAPTURE(entry);
    fs::remove_all(project.options.cache_dir);
    CHECK_THAT(failure({"docker-archive:a.tar", entry}).cause,
               ContainsSubstring("airgap.yaml:") && ContainsSubstring(words));
  }
}

}  // namespace
}  // namespace airgap::test
