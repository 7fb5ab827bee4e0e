#include "tests/skypilot/task_fixture.hpp"

namespace airgap::test {

TEST_CASE_METHOD(TaskFolder, "task file: lines are true in every style of scalar") {
  for (const auto& [yaml, line] : std::vector<std::pair<std::string, int>>{
           {"setup: npm i x", 1},
           {"# é\nsetup: |- # note\n\n  echo é\n\n  npm i x\n", 6},
           {"setup: >\n  echo a\n  b;\n  npm i x\n", 4},
           {"setup:\n  echo a\n\n  npm i\n  x\n", 4},
           {"setup: 'echo ''a''\n  b;\n  npm i x'\n", 3},
           {"setup: \"echo \\\"\\x41\\u00e9\\\"\\n\\\n  echo\\tb\\n\n  npm i x\"\n", 3},
           {"name: &script !!str |\n  echo\n  npm i x\nrun: *script\n", 3},
           {"\xEF\xBB\xBFsetup: |\r\n  echo \\\r\n  a\r\n  npm i x\r\n", 4},
           {"setup: |\n  bash -c \"\n    echo \\\n    a\n    npm i x\"\n", 5},
           {"setup: |\n  bash <<EOF\n  echo\n  npm i x\n  EOF\n", 4},
       }) {
    INFO(yaml);
    CHECK(line_numbers(scan_yaml(yaml).at(0).unknown) == std::vector{line});
  }
}

TEST_CASE_METHOD(TaskFolder, "task file: a pipeline is one task for each document") {
  const auto tasks = scan_yaml(
      "name: all\n---\nenvs: {P: a}\nrun: pip install $P\n--- # next\n\nrun: pip install $P\n");
  REQUIRE(tasks.size() == 2);
  CHECK(environments_of(tasks[0]) == Strings{"|||a"});
  CHECK(line_numbers(tasks[1].unknown) == std::vector{7});
}

TEST_CASE_METHOD(TaskFolder, "task file: images, and what SkyPilot itself would fetch") {
  const TaskNeeds needs = scan_yaml(R"(resources:
  image_id: docker:one:1
  any_of:
    - image_id: {east: "docker:two", west: ami-0123}
    - image_id: skypilot:gpu-ubuntu-2004
    - {infra: k8s, image_id: three}
workdir: {url: "https://git.example/x"}
file_mounts:
  /a: s3://bucket/a
  /b: https://h.example/b.txt
  /c: {name: bucket}
  /d: local
config:
  kubernetes:
    pod_config:
      spec:
        containers: [{image: four}, {image: side}]
        initContainers: [{image: init}]
experimental:
  config_overrides:
    kubernetes: {pod_config: {spec: {containers: [{name: main}, {image: other}]}}}
)")
                              .at(0);
  CHECK(texts_of(needs.pod_images) == Strings{"one:1", "two", "three", "four"});
  CHECK(texts_of(needs.other_images) == Strings{"side", "init", "other"});
  REQUIRE(line_numbers(needs.unknown) == std::vector{4, 7, 9, 10, 11});
  CHECK_THAT(needs.unknown[3].instead,
             ContainsSubstring("$SKY_AIRGAP_MIRROR/files/h.example/b.txt"));
}

TEST_CASE_METHOD(TaskFolder, "task file: a mounted file is read where the pod has it") {
  write_file(dir / "lists/r.txt", "a\n");
  CHECK(pip_of("pip install -r /opt/x/r.txt", "envs: {D: lists}\nfile_mounts: {/opt/x: $D}\n") ==
        "a");
}

TEST_CASE_METHOD(TaskFolder, "task file: no secret reaches a line's text") {
  const TaskNeeds needs = scan_setup(R"sh(pip install a -i https://me:$KEY@h.example/simple
pip install $KEY
curl -u me:hunter2 -H "Authorization: Bearer hunter2" https://me:hunter2@h.example/a
wget 'https://h.example/b?X-Amz-Signature=hunter2'
HF_TOKEN=hunter2 hf auth login --token hunter2
python -c "import huggingface_hub; huggingface_hub.login('hf_hunter2hunter2hunter2hunter2')"
bash -c "git clone https://git.example/$GIT_TOKEN/x")sh",
                                     "secrets: {KEY: hunter3}\nenvs: {GIT_TOKEN: hunter4}\n");
  CHECK(needs.unknown.size() == 4);
  CHECK(needs.to_rewrite.size() == 3);
  CHECK_THAT(describe(needs.unknown) + describe(needs.to_rewrite), !ContainsSubstring("hunter"));
  CHECK(environments_of(needs) == Strings{"|||--index-url https://me:${KEY}@h.example/simple,a"});
}

TEST_CASE_METHOD(TaskFolder, "task file: a bad one is refused with its line") {
  for (const auto& [yaml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "holds no task"},
           {"- a\n", ":1: the file is not a SkyPilot task"},
           {"apiVersion: v1\n", ":1: apiVersion is not a key"},
           {"run: a\nsetpu: b\n", ":2: setpu is not a key"},
           {"run: a\n---\nrun: [a]\n", ":3: run must be text"},
           {"envs: [a]\n", ":1: envs must hold"},
           {"run: a\n---\nrun: a: b\n", ":3: not valid YAML"}}) {
    const Error error = error_from([&, text = yaml] { scan_yaml(text); });
    CHECK(error.code == Code::Config);
    CHECK_THAT(error.cause, ContainsSubstring(cause));
  }
}

}  // namespace airgap::test
