// Tasks under mirror_https: what the scan lets pass, and that the real clients then get it.
#include "skypilot/bundle/request.hpp"
#include "tests/bundler/origin_fixtures.hpp"
#include "tests/skypilot/task_fixture.hpp"

namespace airgap::test {
namespace {

struct HttpsTaskFolder : TaskFolder {
  TaskNeeds scan_https(const std::string& script, const std::string& keys = "") const {
    scan_setup(script, keys);
    return scan_task_file(dir / "task.yaml", {.mirror_https = true}).at(0);
  }
};

// It has no static metadata, so only its build can tell what it needs.
constexpr const char* kComputedBackend = R"(import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(folder, "tool-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1\n" + open("needs").read())
        wheel.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tool-1.dist-info/RECORD", "")
    return "tool-1-py3-none-any.whl"
)";

struct UneditedTask {
  UneditedTask() {
    project.set("PIP_INDEX_URL", index.url("/simple"));
    for (const char* name : {"lib", "dep", "extra", "builder", "listed", "nested"})
      index.add({name, "1.0"});
    sky.tasks = entries({"task.yaml"});
  }
  BundleResult bundle(const Strings& lines) {
    write_file(project.file("task.yaml"), "setup: |\n  " + join(lines, "\n  ") + "\n");
    return make_bundle(rounds_with_skypilot(project.request, sky, project.warnings),
                       project.options, project.warnings);
  }
  // Runs the line with the real pip, and then with the real uv. Gives what it installed.
  static std::string installed_by(const OfflineShell& shell, const std::string& line) {
    const auto with = [&](const std::string& pip) {
      return shell.output_of("rm -rf got; pip() { " + pip + " \"$@\" -q --target ~/got; }; " +
                             line + "; cd ~/got; ls -d *.dist-info | sed s/.dist-info// | xargs");
    };
    std::string by_pip = with("python3 -m pip");
    CHECK(with("uv --no-cache pip") == by_pip);
    return by_pip;
  }

  Project project;
  WebOrigins web{project};
  PythonIndex index;
  SkyRequest sky;
};

}  // namespace

TEST_CASE_METHOD(HttpsTaskFolder,
                 "scan: under mirror_https these lines stay, and without it they name the key") {
  for (const char* line :
       {"curl -fsSLO https://a.example/tool.tgz", "sudo wget http://a.example:8080/a.txt",
        "curl -fsS -o install.sh https://get.example",
        "pip install a --index-url https://a.example/simple -f https://b.example/all.html",
        "PIP_EXTRA_INDEX_URL=https://a.example/simple pip install a",
        "uv pip install https://a.example/a-1.0-py3-none-any.whl",
        "conda install -c https://a.example/channel a",
        "conda config --add channels https://a.example/channel", "ollama pull tiny",
        "uv venv --python 3.12", "hf auth login --token $HF_TOKEN",
        "python -c \"import huggingface_hub; huggingface_hub.login('x')\"",
        "python -c \"import datasets; datasets.load_dataset('lab/reviews')\"",
        "hf download lab/reviews --repo-type dataset",
        "git clone --depth 1 https://git.example/a"}) {
    CAPTURE(line);
    const TaskNeeds with_key = scan_https(line);
    CHECK_THAT(describe(with_key.unknown) + describe(with_key.to_rewrite),
               Catch::Matchers::Equals(""));
    const TaskNeeds without = scan_setup(line);
    CHECK_THAT(describe(without.unknown) + describe(without.to_rewrite),
               ContainsSubstring("to keep the line: set 'mirror_https: true'"));
  }
  CHECK(environments_of(
            scan_https("PIP_INDEX_URL=https://b.example pip install a -i https://a.example")) ==
        Strings{"|||--index-url https://a.example,a"});
  CHECK(texts_of(
            scan_https("hf download lab/reviews --repo-type dataset --include 'en/*'").datasets) ==
        Strings{"hf:lab/reviews include=en/*"});
}

TEST_CASE_METHOD(HttpsTaskFolder, "scan: these lines fail under mirror_https too") {
  write_file(dir / "needs.txt", "--index-url https://a.example/simple\na\n");
  for (const auto& [line, expected] :
       Members{{"curl -O https://192.0.2.1/a.txt", "SKY_AIRGAP_MIRROR"},
               {"curl https://a.example/install.sh | sh", "all that it fetches"},
               {"git clone git@git.example:a/b.git", "https:// URL"},
               {"wget --content-disposition https://a.example/a", "name the file"},
               {"git -c http.proxy=http://proxy.example clone https://git.example/a",
                "drop that setting"},
               {"git pull", "has not cloned"},
               {"pip install https://a.example/a-1.0.tar.gz", "a==1.0"},
               {"uv pip install -r needs.txt", "command line"},
               {"uv venv --python 3.12.3", "conda create"},
               {"curl -x http://proxy.example -O https://a.example/a", "drop that option"}}) {
    CAPTURE(line);
    const TaskNeeds with_key = scan_https(line);
    CHECK_THAT(describe(with_key.unknown) + describe(with_key.to_rewrite),
               ContainsSubstring(expected));
    const TaskNeeds without = scan_setup(line);
    // The key is named only together with a recording, where that would settle the line.
    const std::string advice = describe(without.unknown) + describe(without.to_rewrite);
    CHECK(contains(advice, "mirror_https") == contains(advice, "task record"));
  }
}

TEST_CASE_METHOD(HttpsTaskFolder, "scan: a task's own proxy is a line to drop") {
  const TaskNeeds needs = scan_https(
      "export https_proxy=http://me:hunter2@proxy.example:3128\nunset http_proxy\nunset "
      "HTTPS_PROXY\n"
      "sudo http_proxy=http://proxy.example apt-get update\nexport HTTPS_PROXY=$https_proxy_x # "
      "sky-airgap: ignore\n"
      "export SSL_CERT_FILE=/site.crt\nexport PIP_CERT=$REQUESTS_CA_BUNDLE no_proxy=localhost",
      "envs: {HTTP_PROXY: 'http://proxy.example'}\n");
  CHECK(line_numbers(needs.to_rewrite) == std::vector{2, 4, 6, 7, 9});
  CHECK_THAT(describe(needs.to_rewrite),
             ContainsSubstring("drop the line") && !ContainsSubstring("hunter2"));
}

TEST_CASE_METHOD(HttpsTaskFolder, "scan: each revision that a task turns to is bundled") {
  const TaskNeeds needs = scan_https(
      "git clone -b dev https://git.example/a.git x\ngit -C x checkout -b mine v1\ncd x/sub\ngit "
      "submodule update --init\n"
      "git fetch origin pull/7/head:pr && git checkout pr\ngit checkout -- file\npip install -r "
      "requirements.txt\n"
      "pip install 'b[x] @ git+https://me:$TOKEN@git.example/b@v2#subdirectory=py'",
      "file_mounts: {}\n");
  CHECK(texts_of(needs.git) ==
        Strings{"https://git.example/a.git submodules=no lfs=no",
                "https://git.example/a.git@dev submodules=no",
                "https://git.example/a.git@v1 submodules=no", "https://git.example/a.git@v1",
                "https://git.example/a.git@pull/7/head submodules=no lfs=no",
                "https://git.example/a.git@pull/7/head", "https://me:$TOKEN@git.example/b@v2"});
  CHECK(line_numbers(needs.unknown) == std::vector{10, 11});
  CHECK(std::ranges::all_of(needs.unknown, &TaskLine::awaits_repository));

  scan_yaml("workdir: {url: 'https://git.example/w.git', ref: v3}\n");
  CHECK(texts_of(scan_task_file(dir / "task.yaml", {.mirror_https = true}).at(0).git) ==
        Strings{"https://git.example/w.git", "https://git.example/w.git@v3"});
}

TEST_CASE_METHOD(UneditedTask, "unedited tasks: no pip command sees another's index") {
  PythonIndex cpu, gpu;
  cpu.add({"lib", "2.0+cpu"});
  gpu.add({"lib", "3.0+gpu", {"dep"}});
  gpu.add({"only", "1.0"});
  web.include("cpu", cpu);
  web.include("gpu", gpu);
  write_wheel(web.folder() / "flat", {"lib", "4.0"});
  write_wheel(web.folder() / "flat", {"lib", "5.0"});
  write_file(web.folder() / "flat/all.html",
             "<a href=\"lib-4.0-py3-none-any.whl\">lib-4.0-py3-none-any.whl</a>");
  const Members lines{{"pip install lib", "lib-1.0"},
                      {"pip install lib --index-url https://a.example/cpu/simple", "lib-2.0+cpu"},
                      {"pip install lib only --extra-index-url https://a.example/gpu/simple/",
                       "dep-1.0 lib-3.0+gpu only-1.0"},
                      {"pip install lib -f https://b.example/flat/all.html", "lib-4.0"},
                      {"pip install https://b.example/flat/lib-5.0-py3-none-any.whl", "lib-5.0"}};
  Strings setup;
  for (const auto& [line, expected] : lines) setup.push_back(line);
  bundle(setup);
  const Digest before = project.bundle_hash();
  project.check_out_afresh();
  project.options.locked = true;
  bundle(setup);
  CHECK(project.bundle_hash() == before);

  web.go_down();
  const OfflineShell shell{project.options.output};
  for (const auto& [line, expected] : lines) CHECK(installed_by(shell, line) == expected);
  CHECK(shell.misses().empty());
  CHECK(!shell.try_to("python3 -m pip download absent --index-url https://a.example/cpu/simple")
             .ok());
  CHECK(shell.misses() == Strings{"https://a.example/cpu/simple/absent/"});
}

TEST_CASE_METHOD(UneditedTask, "unedited tasks: an index in bundle.pip is still every command's") {
  PythonIndex gpu;
  gpu.add({"lib", "3.0+gpu"});
  web.include("gpu", gpu);
  project.request.pip = entries({"--extra-index-url https://a.example/gpu/simple"});
  bundle({"pip install lib"});
  CHECK(installed_by(OfflineShell{project.options.output}, "pip install lib") == "lib-3.0+gpu");
}

TEST_CASE_METHOD(UneditedTask,
                 "unedited tasks: bundle reads on inside the commit that a task checks out") {
  const GitUpstream tool{web, "tool"}, more{web, "more"};
  write_wheel(web.folder(), {"extra", "1.0"});
  more.commit({{"needs.txt", "nested\n"}});
  const std::string pinned = tool.commit(
      {{"requirements.txt", "listed\n"},
       {"get.sh", "git clone https://git.example/more\npip install -r more/needs.txt\n"},
       {"needs",
        "Requires-Dist: dep\nProvides-Extra: x\nRequires-Dist: extra @ "
        "https://b.example/extra-1.0-py3-none-any.whl ; extra == 'x'\n"},
       {"backend.py", kComputedBackend},
       {"pyproject.toml",
        "[build-system]\nrequires = ['builder']\nbuild-backend = 'backend'\nbackend-path = "
        "['.']\n"}});
  tool.git({"tag", "v1"});
  tool.commit({{"requirements.txt", "absent\n"}, {"needs", "Requires-Dist: absent\n"}});
  const Strings setup{"git clone " + tool.url + " && cd tool",
                      "git checkout " + pinned.substr(0, 7),
                      "pip install -r requirements.txt",
                      "bash get.sh",
                      "pip install '.[x]'",
                      "pip install git+" + tool.url + "@v1"};
  CHECK(versions(bundle(setup), "pip") == Strings{"builder 1.0", "dep 1.0", "extra 1.0",
                                                  "listed 1.0", "nested 1.0", "pip 1.0",
                                                  "setuptools 1.0", "wheel 1.0"});
  CHECK_THAT(project.lock(), !ContainsSubstring(project.options.cache_dir.string()));

  // With the upstream gone and the cache empty, the last bundle has all that is read.
  const Digest before = project.bundle_hash();
  web.go_down();
  fs::remove_all(project.options.cache_dir);
  project.options.locked = true;
  bundle(setup);
  CHECK(project.bundle_hash() == before);

  const OfflineShell shell{project.options.output};
  shell.output_of(setup[0] + "; " + setup[1]);
  CHECK(installed_by(shell, "cd tool; " + setup[4]) == "dep-1.0 extra-1.0 tool-1");
  CHECK(installed_by(shell, setup[5]) == "dep-1.0 tool-1");
  CHECK(shell.misses().empty());
}

TEST_CASE_METHOD(UneditedTask,
                 "unedited tasks: a repository's own faults name its file, and never one of ours") {
  const GitUpstream tool{web, "tool"};
  write_file(project.home() / "private.txt", "hunter2 is no package\n");
  fs::create_symlink(project.home() / "private.txt", tool.folder / "needs.txt");
  tool.git({"add", "needs.txt"});
  tool.commit({{"get.sh", "\nnpm install x\n"}});
  const Error error = error_from([&] {
    bundle({"git clone " + tool.url, "sh tool/get.sh", "pip install -r tool/needs.txt"});
  });
  CHECK_THAT(error.cause, ContainsSubstring("git.example/tool@") &&
                              ContainsSubstring("/get.sh:2") && ContainsSubstring("task.yaml:4") &&
                              !ContainsSubstring("hunter2"));
  CHECK(!fs::exists(project.options.lock_file));
}

}  // namespace airgap::test
