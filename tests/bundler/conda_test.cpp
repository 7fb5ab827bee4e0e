#include <fmt/format.h>

#include "core/json.hpp"
#include "tests/bundler/origin_fixtures.hpp"

namespace airgap::test {
namespace {

struct Package {
  std::string name, version;
  Strings depends;
  Members files;
  std::string subdir = "linux-64";
  std::string channel = "main";
  std::string build = "0";
};

struct Conda {
  Conda() {
    project.request.target = {.os = "debian-12", .arch = "x86_64"};
    write_file(project.home() / ".condarc", "channels: [main]\nchannel_alias: " + upstream.url());
    add({"pip", "1.0", {"python"}, {}, "noarch"});
    for (const char* version : {"3.10.4", "3.12.1"}) add({"python", version});
  }

  void add(Package package) const {
    const fs::path channel = upstream.folder() / package.channel;
    const std::string stem = package.name + "-" + package.version + "-" + package.build;
    const fs::path file = channel / package.subdir / (stem + ".conda");
    package.files["share/" + package.name] = package.version;
    Json record{{"name", package.name},
                {"version", package.version},
                {"build", package.build},
                {"build_number", 0},
                {"subdir", package.subdir}};
    Json paths = Json::array();
    for (const auto& [path, bytes] : package.files) {
      paths.push_back({{"_path", path},
                       {"path_type", "hardlink"},
                       {"sha256", Digest::of(bytes)},
                       {"size_in_bytes", bytes.size()}});
    }
    const TempDir parts;
    write_archive(parts / "pkg.tar.zst", package.files);
    write_archive(parts / "info.tar.zst",
                  {{"info/index.json", dump(record)},
                   {"info/paths.json", dump({{"paths", paths}, {"paths_version", 1}})}});
    write_archive(file, {{"metadata.json", R"({"conda_pkg_format_version": 2})"},
                         {"info-" + stem + ".tar.zst", read_file(parts / "info.tar.zst")},
                         {"pkg-" + stem + ".tar.zst", read_file(parts / "pkg.tar.zst")}});

    // Only the channel's record has the dependencies, as when they are corrected later.
    record.update({{"depends", package.depends},
                   {"sha256", Digest::of_file(file)},
                   {"size", fs::file_size(file)}});
    for (const auto& subdir : Strings{"noarch", "linux-64", "linux-aarch64"}) {
      const fs::path path = channel / subdir / "repodata.json";
      Json repodata = Json::parse(read_file_if_present(path).value_or(R"({"packages": {}})"));
      repodata["info"]["subdir"] = subdir;
      if (subdir == package.subdir) repodata["packages.conda"][file.filename().string()] = record;
      write_file(path, dump(repodata));
    }
  }

  Strings bundle(const Strings& list) {
    project.request.conda = entries(list);
    return versions(project.bundle(), "conda");
  }
  Error failure(const Strings& list) {
    return error_from([&] { bundle(list); });
  }

  Project project;
  Upstream upstream;
  PythonIndex index;
  ScopedVariable pip_index{"PIP_INDEX_URL", index.url("/simple")};
};

TEST_CASE_METHOD(Conda, "conda: a delta since a lock holds only the repodata that changed") {
  add({"app", "1.0"});
  add({.name = "rare", .version = "1.0", .channel = "other"});
  bundle({"app", "other::rare"});
  add({"lib", "1.0"});
  project.options.since = project.options.lock_file;
  project.options.output = project.file("delta");
  bundle({"app", "lib", "other::rare"});

  const BundleFile delta{project.options.output};
  Strings held;
  for (const auto& route : delta.manifest().routes) {
    if (delta.holds(route.blob)) held.push_back(route.path);
  }
  CHECK(held ==
        Strings{"/conda/main/linux-64/lib-1.0-0.conda", "/conda/main/linux-64/repodata.json"});
}

TEST_CASE_METHOD(
    Conda, "conda: under mirror_https, a channel answers at its own URL, even an unused one") {
  const WebOrigins web{project};
  web.include("site", upstream);
  add({.name = "rare", .version = "1.0", .channel = "other"});
  add({.name = "spare", .version = "1.0", .channel = "unused"});
  bundle({"--channel https://a.example/site/unused", "--channel https://a.example/site/other/",
          "rare"});
  const OfflineShell shell{project.options.output};
  CHECK(shell.output_of("micromamba create -qy -r ~/root -p ~/env --override-channels -c "
                        "https://a.example/site/unused "
                        "-c https://a.example/site/other rare >&2; cat env/share/rare") == "1.0");
  CHECK(shell.misses().empty());
}

TEST_CASE_METHOD(Conda, "conda: the lists that 'conda list' writes are bundled") {
  for (const char* version : {"1.0", "2.0"})
    add({.name = "my-lib", .version = version, .channel = "other"});
  write_file(project.file("explicit.txt"),
             "# platform: linux-64\n@EXPLICIT\n" +
                 upstream.url("/other/linux-64/my-lib-1.0-0.conda#0123abcd\n"));
  CHECK(bundle({"explicit.txt"}) == Strings{"my-lib 1.0"});

  for (const char* version : {"1.0", "2.0"}) index.add({"app", version});
  write_file(project.file("export.txt"), "python=3.10.4=0\napp=1.0=pypi_0\n");
  project.request.conda = entries({"export.txt"});
  CHECK(has(versions(project.bundle(), "pip"), "app 1.0"));
}

TEST_CASE_METHOD(Conda, "conda: real micromamba installs from the bundle") {
  add({"app", "1.0", {"lib"}});
  add({"lib", "1.0"});
  add({.name = "rare", .version = "1.0", .channel = "other"});
  CHECK(bundle({"app", "other::rare"}) == Strings{"app 1.0", "lib 1.0", "rare 1.0"});
  CHECK(std::distance(fs::directory_iterator{project.home()}, {}) == 1);
  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  const Manifest manifest = project.bundle_locked().manifest;
  CHECK(project.bundle_hash() == before);
  REQUIRE(manifest.conda_channels.size() == 2);
  CHECK(manifest.conda_channels[0].upstream == upstream.url("/main"));
  CHECK(std::ranges::none_of(manifest.routes, &Route::is_python_index));

  upstream.go_down();
  const Served served{project.options.output};
  output_of({.argv = {tools_dir() / "micromamba", "create", "--yes", "--no-rc", "--platform",
                      "linux-64", "--prefix", project.scratch("env"), "--override-channels", "-c",
                      served.url("/conda/main"), "-c", served.url("/conda/other"), "app", "rare"}});
  CHECK(read_file(project.scratch("env/share/lib")) == "1.0");
  CHECK(read_file(project.scratch("env/share/rare")) == "1.0");
}

TEST_CASE_METHOD(Conda, "conda: Python brings pip, also with a client that does not add it") {
  bundle({"python=3.10"});
  const Served served{project.options.output};
  output_of({.argv = {tools_dir() / "micromamba", "create", "--yes", "--platform", "linux-64",
                      "--prefix", project.scratch("env"), "--override-channels", "-c",
                      served.url("/conda/main"), "python"},
             .environment = {{"MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY", "false"}}});
  CHECK(read_file(project.scratch("env/share/pip")) == "1.0");
}

TEST_CASE_METHOD(Conda, "conda: packages are chosen for the target, not for the head") {
  add({"lib", "1.0", {"__glibc >=2.17"}, {}, "linux-aarch64"});
  add({"lib", "2.0", {"__glibc >=2.39"}, {}, "linux-aarch64"});
  add({"lib", "3.0", {"__cuda"}, {}, "linux-aarch64"});
  add({"lib", "4.0"});
  project.request.target = {"debian-13", "aarch64"};
  CHECK(bundle({"lib"}) == Strings{"lib 2.0"});
  project.request.target.os = "debian-11";
  CHECK(bundle({"lib"}) == Strings{"lib 1.0"});
}

TEST_CASE_METHOD(Conda,
                 "conda: an environment file brings its channels, its Python and its pip part") {
  add({.name = "rare", .version = "1.0", .channel = "other"});
  index.add({"web", "1.0", {}, "cp310-cp310-manylinux2014_x86_64"});
  write_file(project.file("env/requirements.txt"), "web\n");
  write_file(project.file("env/environment.yml"),
             "name: x\nchannels:\n  - other\ndependencies:\n  - python=3.10\n  - rare\n"
             "  - pip:\n      - -r requirements.txt\n");
  CHECK(bundle({"env/environment.yml"}) == Strings{"pip 1.0", "python 3.10.4", "rare 1.0"});
  const BundleResult result = project.bundle_locked();
  CHECK(versions(result, "pip") == Strings{"pip 1.0", "setuptools 1.0", "web 1.0", "wheel 1.0"});
  CHECK(result.manifest.target.python == "3.10");
  CHECK(result.manifest.conda_channels.at(0).name == "other");
}

TEST_CASE_METHOD(Conda, "conda: --channel adds a channel for the whole list") {
  add({.name = "rare", .version = "1.0", .depends = {"python"}, .channel = "ours"});
  CHECK(has(bundle({"--channel ours", "rare", "python=3.10"}), "rare 1.0"));
  CHECK(Served{project.options.output}.get("/conda/ours/linux-64/rare-1.0-0.conda"));
}

TEST_CASE_METHOD(Conda, "conda: a channel in a folder moves with the project") {
  add({.name = "rare", .version = "1.0", .channel = "ours"});
  fs::copy(upstream.folder() / "ours", project.file("ours"), fs::copy_options::recursive);
  write_file(project.file("env.yml"), "channels: [./ours, nodefaults]\ndependencies: [rare]\n");
  CHECK(bundle({"env.yml"}) == Strings{"rare 1.0"});
  CHECK(upstream.requests().empty());
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(Served{project.options.output}.get("/conda/ours/linux-64/rare-1.0-0.conda"));
}

TEST_CASE_METHOD(Conda,
                 "conda: target.python binds the list, and a conflict is the user's to settle") {
  project.request.target.python = "3.10";
  CHECK(has(bundle({"pip"}), "python 3.10.4"));
  const Error error = failure({"pip", "python=3.12"});
  CHECK(error.code == Code::Config);
  CHECK_THAT(error.cause, ContainsSubstring("airgap.yaml:2: target.python is 3.10"));
}

TEST_CASE_METHOD(Conda, "conda: a mistake is named with its file and line") {
  for (const auto& [line, code] : std::map<std::string, Code>{{"absent", Code::Unsolvable},
                                                              {"lib>>>1", Code::Config},
                                                              {"npm: [left-pad]", Code::Config},
                                                              {"a: b: c", Code::Config}}) {
    CAPTURE(line);
    write_file(project.file("env.yml"), "dependencies:\n  - python\n  - " + line + "\n");
    const Error error = failure({"env.yml"});
    CHECK(error.code == code);
    CHECK_THAT(error.cause, ContainsSubstring("env.yml:3: "));
  }
}

TEST_CASE_METHOD(Conda, "conda: pins stay where they fit, and --update moves what it must") {
  const auto release = [&](const std::string& version) {
    add({"app", version, {"lib " + version}});
    for (const char* name : {"lib", "other"}) add({name, version});
  };
  release("1.0");
  bundle({"app", "other"});
  release("2.0");
  add({"extra", "1.0"});
  add({"picky", "1.0", {"other >=2"}});
  SECTION("a new entry") {
    CHECK(bundle({"app", "other", "extra"}) ==
          Strings{"app 1.0", "extra 1.0", "lib 1.0", "other 1.0"});
  }
  SECTION("a new entry that needs a newer version") {
    CHECK(bundle({"app", "other", "picky"}) ==
          Strings{"app 1.0", "lib 1.0", "other 2.0", "picky 1.0"});
  }
  SECTION("one name") {
    CHECK(versions(project.update({"app"}), "conda") == Strings{"app 2.0", "lib 2.0", "other 1.0"});
  }
  SECTION("all") { CHECK(project.update({}).pin_changes.size() == 3); }
}

TEST_CASE_METHOD(Conda, "conda: another Python takes the same versions in other builds") {
  for (const std::string python : {"3.10", "3.12"}) {
    add({"python_abi", python, {"python " + python + ".*"}});
    add({.name = "lib", .version = "1.0", .depends = {"python_abi " + python}, .build = python});
  }
  bundle({"python=3.10", "lib"});
  add({"lib", "2.0", {"python_abi 3.12"}});
  CHECK(bundle({"python=3.12", "lib"}) ==
        Strings{"lib 1.0", "pip 1.0", "python 3.12.1", "python_abi 3.12"});
}

TEST_CASE_METHOD(Conda,
                 "conda: a private channel works under --locked, and its secret is not kept") {
  add({"lib", "1.0"});
  std::string channel = upstream.url("/main", "ann:secret");
  SECTION("a login") { upstream.require_login("ann:secret"); }
  SECTION("a token") {
    channel = upstream.url("/t/secret-0123/main");
    fs::create_directories(upstream.folder() / "t/secret-0123");
    fs::rename(upstream.folder() / "main", upstream.folder() / "t/secret-0123/main");
  }
  write_file(project.home() / ".condarc", "channels: ['" + channel + "']\n");
  CHECK(bundle({"lib"}) == Strings{"lib 1.0"});
  project.check_out_afresh();
  CHECK(project.bundle_locked().manifest.conda_channels.at(0).upstream == upstream.url("/main"));
  CHECK(!contains(project.lock() + read_file(project.options.output), "secret"));
}

TEST_CASE_METHOD(Conda,
                 "runtime: it has its own Python and tools, and pip replaces nothing of conda's") {
  add({"micromamba", "2.0", {}, {{"bin/micromamba", "the micromamba program"}}});
  add({"pytorch",
       "1.0",
       {"python"},
       {{"lib/python3.10/site-packages/torch-1.0.dist-info/METADATA", ""}}});
  add({"gdal",
       "3.0",
       {"python"},
       {{"lib/python3.10/site-packages/GDAL-3.0-py3.10.egg-info/x", ""}}});
  index.add({.name = "uv",
             .version = "1.0",
             .more_members = {{"uv-1.0.data/scripts/uv", "the uv program"}}});
  for (const char* version : {"1.0", "2.0"}) index.add({"torch", version});
  index.add({"app", "1.0", {"torch", "gdal"}});
  project.request.runtime = true;
  project.request.target.python = "3.10";
  project.request.pip = entries({"app"});
  CHECK(has(bundle({"pytorch", "gdal"}), "python 3.10.4"));
  CHECK_THAT(project.warnings.text, ContainsSubstring("gdal==3.0 comes from conda alone"));

  project.check_out_afresh();
  const BundleResult result = project.bundle_locked();
  const PythonRuntime runtime = result.manifest.runtime.value_or(PythonRuntime{});
  CHECK(runtime.conda == Strings{"gdal=3.0=0", "pip=1.0=0", "python=3.10.4=0", "pytorch=1.0=0"});
  CHECK(runtime.pip ==
        Strings{"app==1.0 --hash=sha256:" +
                Digest::of_file(index.folder() / "files/app-1.0-py3-none-any.whl").hex()});
  CHECK(runtime.micromamba.digest == Digest::of("the micromamba program"));
  CHECK(runtime.uv.value_or(Blob{}).digest == Digest::of("the uv program"));
  CHECK(versions(result, "tool") == Strings{"micromamba 2.0", "uv 1.0"});
  CHECK(has(versions(result, "pip"), "torch 1.0"));

  project.request.pip = entries({"torch>=2"});
  CHECK_THAT(project.failure().cause, ContainsSubstring("conda installs torch==1.0"));
  project.request.conda.clear();
  CHECK(versions(project.bundle(), "conda") == Strings{"pip 1.0", "python 3.10.4"});
}

}  // namespace
}  // namespace airgap::test
