#include "tests/bundler/fixtures.hpp"

namespace airgap::test {
namespace {

struct Pip {
  Pip() { project.set("PIP_INDEX_URL", index.url("/simple")); }

  // The wheels' file names, less those that are there unasked.
  Strings bundle(const Strings& list) {
    project.request.pip = entries(list);
    Strings files;
    for (const auto& route : project.bundle().manifest.routes) {
      const std::string file = fs::path{route.path}.filename();
      if (file.ends_with(".whl") && !has({"pip", "setuptools", "wheel"}, split(file, '-')[0])) {
        files.push_back(replace_all(replace_all(file, ".whl", ""), "-py3-none-any", ""));
      }
    }
    return files;
  }
  Error failure(const Strings& list) {
    return error_from([&] { bundle(list); });
  }

  Project project;
  PythonIndex index;
};

TEST_CASE_METHOD(Pip, "pip: a line may have several options, as pip reads it") {
  PythonIndex other;
  other.add({"app", "1.0"});
  other.add({"app", "2.0rc1"});
  index.add({"lib", "1.0"});
  write_file(project.file("a - b.txt"),
             "--index-url " + other.url("/simple") + " --trusted-host 127.0.0.1 --pre\napp\n");
  CHECK(bundle({"-r a - b.txt"}) == Strings{"app-2.0rc1"});
  CHECK(bundle({"lib --index-url " + other.url("/simple")}) == Strings{"lib-1.0"});
}

TEST_CASE_METHOD(Pip, "pip: a token from the environment stays a variable in a URL's path") {
  const std::string token = "t0k3n-of-the-index";
  project.set("INDEX_TOKEN", token);
  index.add({"app", "1.0"});
  fs::create_directory_symlink(".", index.folder() / token);
  const std::string option = "--index-url " + index.url("/${INDEX_TOKEN}/simple/");
  CHECK(bundle({option, "app"}) == Strings{"app-1.0"});
  CHECK_THAT(project.lock(),
             ContainsSubstring("/${INDEX_TOKEN}/simple/") && !ContainsSubstring(token));
  CHECK_FALSE(contains(read_file(project.options.output), token));

  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == before);

  // As earlier releases wrote it.
  write_file(project.options.lock_file, replace_all(project.lock(), "${INDEX_TOKEN}", token));
  CHECK_NOTHROW(project.bundle_locked());
  CHECK(project.bundle().pin_changes.empty());
  CHECK(project.bundle_hash() == before);

  index.go_down();
  CHECK_THAT(failure({option, "absent"}).cause, !ContainsSubstring(token));
}

TEST_CASE_METHOD(Pip, "pip: real pip and uv install from the bundle") {
  index.add({"My_App.x",
             "1.0+local",
             {"lib", "shiny; extra == 'gloss'"},
             "py3-none-any",
             "Provides-Extra: gloss\nRequires-Python: >=3.8,<4\n"});
  index.add({"lib", "1.0"});
  index.add({"shiny", "1.0"});
  CHECK(bundle({"my-app-x[gloss]"}) == Strings{"lib-1.0", "my_app_x-1.0+local", "shiny-1.0"});
  index.go_down();

  const Served served{project.options.output};
  CHECK_THAT(served.get("/pypi/simple/my-app-x/").value_or(""),
             ContainsSubstring("data-requires-python=\"&gt;=3.8,&lt;4\""));
  for (Strings argv : {Strings{"python3", "-m", "pip"}, Strings{tools_dir() / "uv", "pip"}}) {
    const TempDir into;
    argv.insert(argv.end(), {"install", "--target", into.path(), "--index-url",
                             served.url("/pypi/simple"), "My_App.x[gloss]", "setuptools", "wheel"});
    output_of({.argv = argv});
    CHECK(fs::exists(into / "my_app_x.py"));
    CHECK(fs::exists(into / "shiny.py"));
  }
}

TEST_CASE_METHOD(Pip,
                 "pip: a folder's wheels are found, and those that are named are not unpacked") {
  const fs::path folder = project.file("R&amp;D, wheels");
  fs::create_directories(folder / "old-1.0-py3-none-any.whl");
  write_wheel(folder, {"My_App", "1.0+local", {"lib"}});
  write_wheel(folder, {"My_App", "2.0"});
  write_wheel(folder, {"lib", "1.0"});
  write_file(folder / "README", "not a wheel");
  CHECK(bundle({"-f " + folder.string(), "my-app==1.0+local"}) ==
        Strings{"lib-1.0", "my_app-1.0+local"});
  Strings unpacked;
  for (const auto& entry : fs::recursive_directory_iterator{project.options.cache_dir})
    unpacked.push_back(entry.path().filename());
  CHECK_FALSE(has(unpacked, "my_app.py"));
}

TEST_CASE_METHOD(Pip, "pip: a dry run asks for the sizes that the index does not give") {
  index.add({.name = "large", .version = "1.0", .more_members = {{"data", noise(100000)}}});
  project.request.pip = entries({"large"});
  project.options.dry_run = true;
  const BundleResult dry = project.bundle();
  CHECK(dry.downloaded_bytes < 100);
  project.options.dry_run = false;
  CHECK(dry.forecast.value_or(Forecast{}).download_bytes == project.bundle().downloaded_bytes);
}

TEST_CASE_METHOD(Pip, "pip: markers and wheels are chosen for the target, not for the head") {
  index.add({"app",
             "1.0",
             {"native", "arm; platform_machine == 'aarch64'", "intel; platform_machine == 'x86_64'",
              "old; python_version < '3.10'"}});
  for (const char* name : {"arm", "intel", "old"}) index.add({name, "1.0"});
  for (const char* tag :
       {"py3-none-any", "cp38-abi3-manylinux2014_aarch64", "cp39-cp39-manylinux_2_17_aarch64",
        "cp39-cp39-manylinux_2_28_aarch64", "cp39-cp39-manylinux_2_34_aarch64",
        "cp39-cp39-musllinux_1_2_aarch64", "cp313-cp313-manylinux_2_39_x86_64"}) {
    index.add({"native", "1.0", {}, tag});
  }
  const auto fresh = [&](const Target& target) {
    project.request.target = target;
    fs::remove(project.options.lock_file);
    return bundle({"app"});
  };
  CHECK(fresh({"debian-11", "aarch64", "3.9"}) ==
        Strings{"app-1.0", "arm-1.0", "native-1.0-cp39-cp39-manylinux_2_28_aarch64", "old-1.0"});
  CHECK(fresh({"debian-13", "aarch64", "3.13"}) ==
        Strings{"app-1.0", "arm-1.0", "native-1.0-cp38-abi3-manylinux2014_aarch64"});
  CHECK(has(fresh({"ubuntu-24.04", "x86_64", "3.13"}),
            "native-1.0-cp313-cp313-manylinux_2_39_x86_64"));
  CHECK(has(fresh({"debian-12", "x86_64", "3.13"}), "native-1.0"));
  CHECK(fs::is_empty(project.home()));
}

TEST_CASE_METHOD(Pip, "pip: requirements files are read as pip reads them") {
  PythonIndex extra;
  extra.add({"private", "1.0"});
  for (const char* version : {"1.0", "2.0"}) index.add({"lib", version});
  index.add({"direct", "1.0"});
  write_wheel(project.file("deps/my wheels"), {"local", "1.0"});
  write_wheel(project.file("deps/found"), {"found", "1.0"});
  write_file(project.file("deps/limits.txt"), std::string{"\xFF\xFEl\0i\0b\0<\0002\0", 12});
  write_file(project.file("deps/more.txt"),
             "./my wheels/local-1.0-py3-none-any.whl\n-f found\nfound");
  write_file(project.file("deps/requirements.txt"),
             "\xEF\xBB\xBF# ours\r\n-c limits.txt\r\n--requirement=more.txt\r\n"
             "--extra-index-url ${EXTRA}\r\nlib \\\r\n  >=1  # why\r\nprivate\r\n"
             "absent; sys_platform == 'win32'\r\n");
  project.set("EXTRA", extra.url("/simple"));
  CHECK(bundle({"-r deps/requirements.txt",
                "direct @ " + index.url("/files/direct-1.0-py3-none-any.whl")}) ==
        Strings{"direct-1.0", "found-1.0", "lib-1.0", "local-1.0", "private-1.0"});

  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == before);
  write_wheel(project.file("deps/my wheels"),
              {"local", "1.0", {}, "py3-none-any", "License: MIT\n"});
  CHECK(project.failure_locked().code == Code::LockOutdated);
  CHECK(project.bundle().pin_changes.size() == 1);
}

TEST_CASE_METHOD(Pip, "pip: a mistake is named with its file and line") {
  index.add({"lib", "1.0"});
  const std::string hash = Digest::of("other").hex();
  for (const auto& [line, expected] : std::map<std::string, std::pair<Code, std::string>>{
           {"app 1.0", {Code::Config, "not a valid requirement"}},
           {"-r absent.txt", {Code::Config, "absent.txt"}},
           {"-r requirements.txt", {Code::Config, "includes itself"}},
           {"more.txt", {Code::Config, "-r more.txt"}},
           {"--extra-index-urls x", {Code::Config, "--extra-index-url?"}},
           {"-e .", {Code::Config, "source tree"}},
           {"git+https://ann:secret@git.example/app", {Code::Config, "source tree"}},
           {"absent", {Code::Unsolvable, "absent was not found"}},
           {"lib==1.0 --hash=sha256:" + hash, {Code::HashMismatch, "not among the hashes"}}}) {
    CAPTURE(line);
    write_file(project.file("requirements.txt"), "wheel\n\n" + line + "\n");
    const Error error = failure({"-r requirements.txt"});
    CHECK(error.code == expected.first);
    CHECK_THAT(error.cause,
               ContainsSubstring("requirements.txt:3: ") && !ContainsSubstring("secret"));
    CHECK_THAT(describe(error), ContainsSubstring(expected.second));
  }
}

TEST_CASE_METHOD(Pip, "pip: a pure sdist is built once, and that wheel is never quietly replaced") {
  index.add_sdist("pure", "1.0", "py3-none-any");
  index.add({"lib", "1.0"});
  project.request.target = {"debian-13", "aarch64", "3.13"};
  CHECK(bundle({"pure"}) == Strings{"pure-1.0"});
  project.request.pip = entries({"pure", "lib"});
  CHECK(project.bundle().pin_changes.size() == 1);

  const Digest before = project.bundle_hash();
  fs::remove_all(project.options.cache_dir);
  project.bundle_locked();
  CHECK(project.bundle_hash() == before);

  project.check_out_afresh();
  const Error error = project.failure();
  CHECK(error.code == Code::PinLost);
  CHECK_THAT(error.remedy, ContainsSubstring("--update pure"));
  CHECK(project.update({"pure"}).pin_changes.size() == 1);
}

TEST_CASE_METHOD(Pip, "pip: a compiled sdist is built only on a head that is like the target") {
  const std::string tag = "cp38-abi3-linux_" + this_arch();
  index.add_sdist("native", "1.0", tag);
  CHECK(bundle({"native"}) == Strings{"native-1.0-" + tag});
  for (const Target& target : {Target{.arch = this_arch() == "x86_64" ? "aarch64" : "x86_64"},
                               Target{.os = "ubuntu-20.04"}}) {
    project.request.target = target;
    const Error error = failure({"native"});
    CHECK(error.code == Code::SdistRefused);
    CHECK_THAT(error.cause, ContainsSubstring("airgap.yaml:1: native 1.0"));
  }
}

TEST_CASE_METHOD(Pip, "pip: a yanked version keeps its mark") {
  index.add({"lib", "1.0"}, "data-yanked=\"it leaks\"");
  bundle({"lib==1.0"});
  CHECK_THAT(Served{project.options.output}.get("/pypi/simple/lib/").value_or(""),
             ContainsSubstring("data-yanked=\"it leaks\""));
  CHECK_THAT(project.warnings.text, ContainsSubstring("lib 1.0 is yanked"));
}

TEST_CASE_METHOD(Pip, "pip: a private index works under --locked too, and its login is not kept") {
  index.add({"lib", "1.0"});
  index.require_login("ann:secret");
  const std::string url = index.url("/simple", "ann:secret");
  Strings list{"lib"};
  project.set("PIP_INDEX_URL", std::nullopt);
  SECTION("pip.conf") {
    write_file(project.home() / "pip.conf",
               "[global]\nindex_url =\n  " + url + "\nfind-links = /no/such/folder\n");
    project.set("PIP_CONFIG_FILE", project.home() / "pip.conf");
  }
  SECTION("uv.toml, which comes before pip's") {
    project.set("PIP_INDEX_URL", index.url("/wrong"));
    write_file(
        project.home() / ".config/uv/uv.toml",
        "[[index]]\nname = 'our-own'\ndefault = true\nurl = '" + index.url("/simple") + "'\n");
    project.set("UV_INDEX_OUR_OWN_USERNAME", "ann");
    project.set("UV_INDEX_OUR_OWN_PASSWORD", "secret");
  }
  SECTION("netrc") {
    project.set("UV_DEFAULT_INDEX", index.url("/simple"));
    write_file(project.home() / ".netrc", "machine 127.0.0.1 login ann password secret\n");
  }
  SECTION("the list") { list.push_back("-i " + url); }
  CHECK(bundle(list) == Strings{"lib-1.0"});
  project.check_out_afresh();
  CHECK(project.bundle_locked().manifest.fallbacks.at(0).upstream == index.url("/simple/"));
  CHECK(!contains(project.lock() + read_file(project.options.output), "secret"));
}

}  // namespace
}  // namespace airgap::test
