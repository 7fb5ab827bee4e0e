#include "bundler/conda/channel.hpp"
#include "tests/bundler/model_fixtures.hpp"

namespace airgap::test {
namespace {

struct Deltas : Project {
  Deltas() {
    set("PIP_INDEX_URL", index.url("/simple"));
    request.target.python = "3.12";
  }

  BundleOptions since(const fs::path& old) const {
    BundleOptions delta = options;
    delta.output = file("delta");
    delta.since = old;
    delta.usual_outputs = {options.output, delta.output};
    return delta;
  }
  // The paths of the routes whose blobs it holds.
  Strings delta_since(const fs::path& old) {
    make_bundle(request, since(old), warnings);
    return held_paths();
  }
  Strings held_paths() {
    const BundleFile delta{file("delta")};
    delta.verify(warnings);
    Strings paths;
    for (const auto& route : delta.manifest().routes) {
      if (delta.holds(route.blob)) add_once(paths, route.path);
    }
    return paths;
  }
  // What the delta omits is exactly what the bundle has.
  bool fits(const fs::path& base) const {
    const BundleFile delta{file("delta")};
    const BundleFile full{base};
    return std::ranges::all_of(delta.manifest().blobs(), [&](const Blob& blob) {
      return delta.holds(blob) != full.holds(blob);
    });
  }
  void bundle_two_wheels() {
    index.add({"app", "1.0"});
    index.add({"lib", "1.0"});
    request.pip = entries({"app", "lib"});
    bundle();
  }

  PythonIndex index;
};

TEST_CASE_METHOD(Deltas, "since: one new wheel brings only itself and its pages, from any base") {
  bundle_two_wheels();
  fs::copy_file(options.lock_file, scratch("old.bundle"));  // The content counts, not the name.
  index.add({"lib", "2.0"});
  request.pip = entries({"app", "lib>=2"});
  for (const fs::path& old : {options.lock_file, scratch("old.bundle"), options.output}) {
    CAPTURE(old);
    CHECK(delta_since(old) == Strings{"/pypi/files/lib-2.0-py3-none-any.whl",
                                      "/pypi/files/lib-2.0-py3-none-any.whl.metadata",
                                      "/pypi/simple/lib/"});
    CHECK(fits(options.output));
  }
  CHECK(warnings.text.empty());
  bundle_locked();
  CHECK(BundleFile{options.output}.id() == BundleFile{file("delta")}.id());
}

TEST_CASE_METHOD(Deltas, "since: a lock's pages count only where they were the same") {
  bundle_two_wheels();
  write_file(scratch("old.lock"),
             replace_all(lock(), "name = \"lib\"\n", "name = \"lib\"\nyanked = \"for a while\"\n"));
  CHECK(delta_since(scratch("old.lock")) == Strings{"/pypi/simple/lib/"});

  request.pip = entries({"app"});
  CHECK(delta_since(options.lock_file) == Strings{"/pypi/simple/"});
}

TEST_CASE_METHOD(Deltas, "since: a page whose order a lock does not keep is packed") {
  for (const char* version : {"1.0", "2.0", "3.0"}) index.add({"lib", version});
  const auto environment = [&](const char* name, const char* spec) {
    Environment made{name, request};
    made.request.pip = entries({spec});
    return made;
  };
  std::vector<Environment> all{environment(kBladesEnvironment, "lib==2.0"),
                               environment("z", "lib==1.0")};
  const Round round = [&](const Answers&) { return all; };
  make_bundle({round}, options, warnings);
  make_bundle({round}, since(options.lock_file), warnings);
  CHECK(held_paths().empty());

  all.push_back(environment("a", "lib==3.0"));
  make_bundle({round}, options, warnings);
  std::swap(all[1], all[2]);
  make_bundle({round}, since(options.lock_file), warnings);
  CHECK(has(held_paths(), "/pypi/simple/lib/"));
}

// A delta since a lock omits the pages that this release would make of the old pins. So a change to
// their bytes needs a new format of the lock, and no pages may be recalled from the older one.
TEST_CASE_METHOD(Deltas, "since: the Python pages of lock format 1 keep their bytes") {
  index.add({"lib", "1.0", {}, "py3-none-any", "Requires-Python: >=3.8\n"});
  request.pip = entries({"lib"});
  const Manifest manifest = bundle().manifest;
  const BundleFile full{options.output};
  std::string pages;
  for (const auto& route : manifest.routes) {
    if (route.path != "/pypi/simple/" && route.path != "/pypi/simple/lib/") continue;
    full.open(route.blob.digest).value_or(OpenBlob{}).read([&](auto bytes) { pages += bytes; });
  }
  for (const auto& route : manifest.routes)
    pages = replace_all(pages, route.blob.digest.hex(), "#");
  CHECK(pages == R"(<!DOCTYPE html>
<html>
<head>
<meta name="pypi:repository-version" content="1.0">
<title>Simple index</title>
</head>
<body>
<a href="lib/">lib</a><br>
<a href="pip/">pip</a><br>
<a href="setuptools/">setuptools</a><br>
<a href="wheel/">wheel</a><br>
</body>
</html>
{"files":[{"core-metadata":{"sha256":"#"},"filename":"lib-1.0-py3-none-any.whl","hashes":{"sha256":"#"},"requires-python":">=3.8","url":"../../files/lib-1.0-py3-none-any.whl"}],"meta":{"api-version":"1.0"},"name":"lib"}<!DOCTYPE html>
<html>
<head>
<meta name="pypi:repository-version" content="1.0">
<title>Links for lib</title>
</head>
<body>
<a href="../../files/lib-1.0-py3-none-any.whl#sha256=#" data-core-metadata="sha256=#" data-dist-info-metadata="sha256=#" data-requires-python="&gt;=3.8">lib-1.0-py3-none-any.whl</a><br>
</body>
</html>
)");
}

TEST_CASE_METHOD(Deltas,
                 "since: the repodata and models' pages of lock format 1 keep their bytes") {
  const Pin pin{.kind = ArtifactKind::Conda,
                .name = "lib",
                .version = "1",
                .url = "http://conda.example/lib-1-0.conda",
                .notes = {.texts = {{"channel", "main"}, {"subdir", "noarch"}}}};
  CHECK(replace_all(repodata_for({pin}, "main", "noarch"), Digest{}.hex(), "#") ==
        R"({"info":{"subdir":"noarch"},"packages":{},"packages.conda":{"lib-1-0.conda":)"
        R"({"constrains":[],"depends":[],"name":"lib","sha256":"#","size":0,"subdir":"noarch",)"
        R"("version":"1"}},"repodata_version":1})"
        "\n");

  FakeHub hub{*this};
  hub.commit("lab/tiny", {{"config.json", "{}"}, {"sub/model.safetensors", "weights"}});
  request.models = entries({"hf:lab/tiny"});
  std::string names;
  for (const auto& blob : bundle().manifest.blobs()) names += blob.digest.hex();
  CHECK(Digest::of(names).short_hex() == "785a8ef6b262");
}

TEST_CASE_METHOD(Deltas, "since: a lock also stands for its models' pages") {
  FakeHub hub{*this};
  hub.commit("lab/tiny", {{"config.json", "{}"}, {"model.safetensors", noise(70000)}});
  hub.commit("lab/other", {{"config.json", "other"}});
  request.models = entries({"hf:lab/tiny"});
  bundle();
  request.models = entries({"hf:lab/tiny", "hf:lab/other"});
  CHECK_THAT(join(delta_since(options.lock_file), " "),
             ContainsSubstring("lab/other") && !ContainsSubstring("lab/tiny"));
  CHECK(fits(options.output));
}

TEST_CASE_METHOD(Deltas, "since: a delta is a base too, and omitted files are not downloaded") {
  Upstream upstream;
  for (const char* name : {"a", "b", "c"}) write_file(upstream.folder() / name, name);
  request.files = entries({upstream.url("/a")});
  bundle();
  request.files = entries({upstream.url("/a"), upstream.url("/b")});
  CHECK(has(delta_since(options.output), "/files/b"));

  fs::remove(options.output);
  fs::remove_all(options.cache_dir);
  fs::remove(upstream.folder() / "a");
  request.files = entries({upstream.url("/a"), upstream.url("/b"), upstream.url("/c")});
  CHECK(delta_since(file("delta")) ==
        Strings{"/files/" + upstream.url("/c").substr(7), "/files/c"});

  // A full bundle takes from a delta what it holds, and says what is nowhere.
  fs::remove_all(options.cache_dir);
  fs::remove(upstream.folder() / "c");
  options.reuse = {file("delta")};
  const Error error = failure_locked();
  CHECK(error.code == Code::PinLost);
  CHECK_THAT(error.cause, ContainsSubstring("pins 1 file") && ContainsSubstring("file a"));
  CHECK_THAT(error.remedy, ContainsSubstring("full bundle"));
}

TEST_CASE_METHOD(Deltas, "since: a delta never replaces its lock, or the only full bundle") {
  write_file(file("data"), "data");
  request.files = entries({"data"});
  bundle();
  fs::copy_file(options.lock_file, scratch("old.lock"));
  fs::create_symlink(options.output, scratch("link"));
  const std::string bytes = read_file(options.output);
  write_file(scratch("damaged"),
             replace_all(bytes, std::string{"data\0", 5}, std::string{"date\0", 5}));
  const auto write_over = [&](const fs::path& output, const fs::path& old) {
    BundleOptions delta = since(old);
    delta.output = output;
    make_bundle(request, delta, warnings);
  };
  for (const fs::path& old :
       {options.output, options.lock_file, scratch("link"), scratch("damaged")}) {
    CAPTURE(old);
    CHECK(error_from([&] { write_over(options.output, old); }).code == Code::Usage);
  }
  CHECK(error_from([&] { write_over(scratch("old.lock"), scratch("old.lock")); }).code ==
        Code::Usage);
  CHECK((read_file(options.output) == bytes));

  write_file(scratch("copy"), bytes);
  write_over(options.output, scratch("copy"));
  CHECK(BundleFile{options.output}.is_delta());
  CHECK_THAT(warnings.text, ContainsSubstring("no file is new"));
  bundle();
  CHECK((read_file(options.output) == bytes));
}

TEST_CASE_METHOD(Deltas, "since: a listed folder gives the id of the full bundle that lies in it") {
  write_file(file("data"), "data");
  request.files = entries({"."});
  bundle();
  CHECK(delta_since(options.output).empty());
  CHECK(BundleFile{options.output}.id() == BundleFile{file("delta")}.id());
}

TEST_CASE_METHOD(Deltas, "since: a file that is no base is refused before anything is written") {
  write_file(file("data"), "data");
  request.files = entries({"data"});
  bundle();
  for (const auto& [content, code] : std::map<std::string, Code>{
           {"", Code::Usage},
           {noise(5000), Code::Usage},
           {"bundle: {pip: [ray]}\n", Code::Usage},
           {lock().substr(0, lock().find("[end]")), Code::LockInvalid},
           {replace_all(lock(), "format = 1", "format = 2"), Code::FormatTooNew},
           {read_file(options.output).substr(0, 600), Code::BundleUnreadable}}) {
    write_file(scratch("old"), content);
    CHECK(error_from([&] { delta_since(scratch("old")); }).code == code);
    CHECK(!fs::exists(file("delta")));
  }
}

TEST_CASE_METHOD(Deltas, "since: --locked finds a changed file also when it is not packed") {
  write_file(file("data"), "old");
  request.files = entries({"data"});
  bundle();
  write_file(file("data"), "new");
  options.locked = true;
  CHECK(error_from([&] { delta_since(options.output); }).code == Code::LockOutdated);
  CHECK(!fs::exists(file("delta")));
}

TEST_CASE_METHOD(Deltas, "since: a wrong wheel in the cache reaches no page, packed or omitted") {
  bundle_two_wheels();
  const Digest id = BundleFile{options.output}.id();
  const auto cached = [&](const std::string& name) {
    const fs::path wheel = index.folder() / "files" / (name + "-1.0-py3-none-any.whl");
    return Store{options.cache_dir}.path_of(Digest::of_file(wheel));
  };
  // A sound zip of the right size, with other metadata.
  std::string other = read_file(cached("app"));
  other.resize(fs::file_size(cached("lib")));

  write_file(cached("lib"), other);
  delta_since(options.lock_file);
  CHECK(BundleFile{file("delta")}.id() == id);
  write_file(cached("lib"), other);
  bundle();
  CHECK(BundleFile{options.output}.id() == id);
}

}  // namespace
}  // namespace airgap::test
