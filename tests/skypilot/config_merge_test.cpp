#include <catch2/generators/catch_generators.hpp>

#include "core/json.hpp"
#include "skypilot/config/merge.hpp"
#include "tests/support/support.hpp"
#include "yaml/value.hpp"

namespace airgap::test {
namespace {

struct SkyMerging {
  // Every merge is also held to this: a second one changes nothing.
  void merge(const std::string& text) {
    result = merge_sky_config(text, "config.yaml", wishes);
    CHECK(merge_sky_config(result.bytes, "config.yaml", wishes).bytes == result.bytes);
    tree = YamlValue::parse(result.bytes, "").as_json();
  }
  void merge_spec(const std::string& spec) {
    merge("kubernetes: {pod_config: {spec: " + spec + "}}");
  }
  void merge_env(const std::string& env) { merge_spec("{containers: [{env: [" + env + "]}]}"); }
  void merge_serve(const std::string& resources) {
    merge("serve: {controller: {resources: " + resources + "}}");
  }

  Json spec() { return tree["kubernetes"]["pod_config"]["spec"]; }
  Json resources(const char* section) { return tree[section]["controller"]["resources"]; }
  Strings names() {
    Strings found;
    const Json env = spec()["containers"][0]["env"];
    for (const Json& variable : env) found.push_back(variable["name"]);
    return found;
  }
  std::string value(const std::string& name) {
    const Json env = spec()["containers"][0]["env"];
    for (const Json& variable : env) {
      if (variable["name"] == name) return variable["value"];
    }
    return "(absent)";
  }
  // The last part of each key, with "!" after a fatal one.
  Strings conflicts() const {
    Strings found;
    for (const auto& conflict : result.conflicts_left)
      found.push_back(split(conflict.key, '.').back() + (conflict.fatal ? "!" : ""));
    return found;
  }

  SkyConfigWishes wishes{.mirror_port = 7480,
                         .direct_hosts = {"localhost", "10.0.0.11", "10.244.0.0/16", "fd00::/64"},
                         .nodes = {{.cpus = 2, .memory_gib = 23.4}}};
  SkyConfigMerge result;
  Json tree;
};

constexpr const char* kOurExceptions =
    "$(KUBERNETES_SERVICE_HOST),localhost,10.0.0.11,10.244.0.0/16";

}  // namespace

TEST_CASE_METHOD(SkyMerging, "sky config: an empty file gets all that pods need") {
  merge("");
  CHECK(tree["allowed_clouds"] == Json::array({"kubernetes"}));
  CHECK(tree["kubernetes"]["ports"] == "podip");
  CHECK(tree["kubernetes"]["provision_timeout"] == 600);
  CHECK(dump(resources("serve")) == R"({"cloud":"kubernetes","cpus":0.5,"memory":9})");
  CHECK(dump(resources("jobs")) == R"({"cloud":"kubernetes","cpus":0.5,"memory":5})");
  CHECK(join(names(), " ") ==
        "SKY_AIRGAP_NODE SKY_AIRGAP_MIRROR PIP_INDEX_URL UV_DEFAULT_INDEX UV_INDEX_URL "
        "PIP_TRUSTED_HOST CONDARC HF_ENDPOINT BASH_ENV SKYPILOT_DISABLE_USAGE_COLLECTION "
        "HF_HUB_DISABLE_TELEMETRY RAY_USAGE_STATS_ENABLED UV_PYTHON_DOWNLOADS");
  CHECK(value("RAY_USAGE_STATS_ENABLED") == "0");
  CHECK(spec()["containers"][0]["imagePullPolicy"] == "IfNotPresent");
  CHECK(spec()["containers"][0]["volumeMounts"].size() == 3);
  CHECK(dump(spec()["volumes"][1]["hostPath"]) ==
        R"({"path":"/etc/sky-airgap/pod/apt.conf","type":"File"})");
  CHECK((conflicts().empty() && result.review.notes.empty()));
}

TEST_CASE_METHOD(SkyMerging, "sky config: with no mirror, pods get only the HTTPS proxy") {
  wishes.mirror_port.reset();
  wishes.proxy = "http://me:secret@proxy.example:3128";
  merge("");
  CHECK(join(names(), " ") ==
        "SKYPILOT_DISABLE_USAGE_COLLECTION HF_HUB_DISABLE_TELEMETRY RAY_USAGE_STATS_ENABLED "
        "NO_PROXY no_proxy HTTPS_PROXY https_proxy");
  CHECK(value("NO_PROXY") == kOurExceptions);
  CHECK(value("no_proxy") == kOurExceptions);
  CHECK(!spec().contains("volumes"));
  for (const auto& addition : result.review.additions) CHECK(!contains(addition.value, "secret"));
}

TEST_CASE_METHOD(SkyMerging, "sky config: pasted proxy variables work once the named lines go") {
  if (GENERATE(false, true)) wishes.proxy = "http://me:secret@proxy.example:3128";
  merge(read_file(source_dir() / "tests/skypilot/configs/operator.yaml"));
  CHECK_THAT(result.bytes,
             ContainsSubstring("value: localhost,127.0.0.1,.cluster.local,$(KUBERNETES_SERVICE_"
                               "HOST),10.0.0.11,10.244.0.0/16  # do not forget\n"));
  CHECK(value("no_proxy") == value("NO_PROXY"));
  CHECK(value("OLLAMA_DEBUG") == "0");
  CHECK(value("UV_PYTHON_DOWNLOADS") == "(absent)");
  REQUIRE(conflicts() == Strings{"HTTP_PROXY!", "http_proxy!"});
  CHECK(result.review.conflicts[0].remedy == "drop lines 12-13");

  Strings lines = lines_of(result.bytes);
  for (const auto& conflict : {result.conflicts_left[1], result.conflicts_left[0]})
    lines.erase(lines.begin() + conflict.origin.line - 1, lines.begin() + conflict.last_line);
  merge(join(lines, "\n"));
  CHECK((conflicts().empty() && result.review.additions.empty()));
  CHECK(value("HTTPS_PROXY") == "http://me:secret@proxy.example:3128");
}

TEST_CASE_METHOD(SkyMerging, "sky config: the lines to drop include a value on lines of its own") {
  merge(R"(kubernetes:
  pod_config:
    spec:
      containers:
      - env:
        - name: ALL_PROXY
          value: >-
            socks5://proxy.example
)");
  CHECK(result.review.conflicts.at(0).remedy == "drop lines 6-8");
}

TEST_CASE_METHOD(SkyMerging, "sky config: what an earlier run wrote is brought up to date") {
  wishes.proxy = "http://old.example:3128";
  merge("");
  wishes.mirror_port = 9000;
  wishes.proxy = "http://new.example:3128";
  wishes.direct_hosts.emplace_back("10.0.0.12");
  merge(std::string{result.bytes});
  CHECK(value("SKY_AIRGAP_MIRROR") == "http://$(SKY_AIRGAP_NODE):9000");
  CHECK(value("https_proxy") == "http://new.example:3128");
  CHECK(value("no_proxy") == std::string{kOurExceptions} + ",10.0.0.12");
  CHECK(result.review.additions.size() == 5);
  CHECK(conflicts().empty());
}

TEST_CASE_METHOD(SkyMerging, "sky config: the user's own proxy is never taken for ours") {
  wishes.proxy = "http://ours.example:3128";
  merge_env("{name: HTTPS_PROXY, value: 'u:p/w@own'}, {name: https_proxy, value: 'u:p/w@own'}");
  CHECK(value("HTTPS_PROXY") == "u:p/w@own");
  CHECK(conflicts() == Strings{"HTTPS_PROXY", "https_proxy"});
  CHECK(result.review.secrets == Strings{"u:p/w"});
}

TEST_CASE_METHOD(SkyMerging, "sky config: a lone star stays alone, and no proxy needs no list") {
  merge_env("{name: HTTP_PROXY, value: p.example}, {name: NO_PROXY, value: '*'}");
  CHECK((value("NO_PROXY") == "*" && value("no_proxy") == "*" && conflicts().empty()));
  merge_env("{name: HTTP_PROXY, value: ''}, {name: NO_PROXY, value: a.example}");
  CHECK((value("NO_PROXY") == "a.example" && conflicts().empty()));
}

TEST_CASE_METHOD(SkyMerging, "sky config: variables that others read go above them") {
  merge_env("{name: A, value: a}, {name: B, value: $(SKY_AIRGAP_MIRROR)/files}");
  CHECK(join(names(), " ").starts_with("A SKY_AIRGAP_NODE SKY_AIRGAP_MIRROR B PIP_INDEX_URL"));
  CHECK(conflicts().empty());
}

TEST_CASE_METHOD(SkyMerging, "sky config: a variable that conflicts is reported and left") {
  const auto [env, expected] = GENERATE(table<std::string, std::string>({
      {"{name: PIP_INDEX_URL, value: 'https://own.example'}", "PIP_INDEX_URL"},
      {"{name: PIP_TRUSTED_HOST, value: own.example}", "PIP_TRUSTED_HOST!"},
      {"{name: SKY_AIRGAP_MIRROR, value: 'http://head.example:7480'}", "SKY_AIRGAP_MIRROR"},
      {"{name: DEBUG, value: 0}", "DEBUG!"},
      {"{name: DEBUG, value: on}", "DEBUG!"},
      {"{name: no_proxy, value: 'fd00::/8'}", "no_proxy!"},
      {"{name: NO_PROXY, valueFrom: {a: b}}, {name: HTTPS_PROXY, value: p}", "NO_PROXY"},
      {"{name: A, value: $(SKY_AIRGAP_NODE)}, "
       "{name: SKY_AIRGAP_NODE, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}",
       "SKY_AIRGAP_NODE!"},
  }));
  merge_env(env);
  CHECK(conflicts() == Strings{expected});
  CHECK_THAT(result.bytes, ContainsSubstring(env));
}

TEST_CASE_METHOD(SkyMerging, "sky config: uv's other name does not overrule the user's index") {
  merge_env("{name: UV_INDEX_URL, value: 'https://own.example'}");
  CHECK(value("UV_DEFAULT_INDEX") == "(absent)");
}

TEST_CASE_METHOD(SkyMerging, "sky config: other settings that conflict are reported") {
  const auto [text, expected] = GENERATE(table<std::string, Strings>({
      {"allowed_clouds: [aws]", {"allowed_clouds!"}},
      {"allowed_clouds: [Kubernetes, gcp]", {"allowed_clouds"}},
      {"kubernetes: {ports: ingress, provision_timeout: 10}", {"ports", "provision_timeout"}},
      {"kubernetes: {ports: PodIP, provision_timeout: -1}", {}},
      {"kubernetes: {context_configs: {lab: {ports: loadbalancer, pod_config: {spec: {containers: "
       "[{imagePullPolicy: Always, env: [{name: http_proxy, value: p}, "
       "{name: HF_ENDPOINT, value: h}]}]}}}}}",
       {"ports", "imagePullPolicy", "HF_ENDPOINT", "http_proxy!"}},
  }));
  merge(text);
  CHECK(conflicts() == expected);
}

TEST_CASE_METHOD(SkyMerging, "sky config: a context's own NO_PROXY is extended too") {
  wishes.proxy = "http://proxy.example:3128";
  merge(
      "kubernetes: {context_configs: {lab: {pod_config: {spec: {containers: [{env: "
      "[{name: NO_PROXY, value: a.example}]}]}}}}}");
  const Json env =
      tree["kubernetes"]["context_configs"]["lab"]["pod_config"]["spec"]["containers"][0]["env"];
  CHECK(env.at(0).at("value") == std::string{"a.example,"} + kOurExceptions);
  CHECK(env.at(1).at("value") == env.at(0).at("value"));
}

TEST_CASE_METHOD(SkyMerging, "sky config: sidecars, init containers and mounts are respected") {
  merge_spec(
      "{containers: [{name: logs}, {name: ray-node}], initContainers: [{image: 'r:5000/a'}, "
      "{image: 'a:1'}, {image: 'a@sha256:00'}, {image: 'a:latest'}]}");
  CHECK(spec()["containers"][0].size() == 1);
  CHECK(spec()["containers"][1].contains("env"));
  for (const int i : {0, 1, 2, 3})
    CHECK(spec()["initContainers"][i].contains("imagePullPolicy") == (i == 0 || i == 3));

  merge_spec("{containers: [{name: own, volumeMounts: [{name: m, mountPath: /mnt/sky-airgap/}]}]}");
  CHECK(conflicts() == Strings{"name", "m"});
  CHECK(spec()["volumes"].size() == 2);
}

TEST_CASE_METHOD(SkyMerging, "sky config: controllers are pinned, unless the user has chosen") {
  const auto [written, keys, expected] = GENERATE(table<std::string, std::size_t, Strings>({
      {"{infra: k8s/lab}", 3, {}},
      {"{cloud: Kubernetes, cpus: 2, memory: 8x}", 3, {}},
      {"{any_of: [{infra: kubernetes, cpus: 1}]}", 2, {}},
      {"{instance_type: 2CPU--4GB}", 2, {}},
      {"{cloud: aws}", 1, {"cloud!"}},
      {"{ordered: [{infra: gcp/us-east1}]}", 1, {"infra!"}},
      {"{any_of: [{cloud: kubernetes}, {cloud: aws}]}", 1, {"any_of!"}},
      {"{cpus: 4+}", 3, {"cpus!"}},
      {"{cpus: 2, memory: 16x}", 3, {"memory!"}},
      {"{memory: 2048MB}", 3, {}},
  }));
  CAPTURE(written);
  merge_serve(written);
  CHECK(resources("serve").size() == keys);
  CHECK(conflicts() == expected);
}

TEST_CASE_METHOD(SkyMerging, "sky config: controllers fit the largest node that takes pods") {
  wishes.nodes = {{.cpus = 64, .memory_gib = 256, .takes_pods = false},
                  {.cpus = 7.9, .memory_gib = 7.5}};
  merge("");
  CHECK(dump(resources("serve")) == R"({"cloud":"kubernetes","cpus":1.5,"memory":3})");
  wishes.nodes[0].takes_pods = true;
  merge("");
  CHECK(dump(resources("jobs")) == R"({"cloud":"kubernetes","cpus":4,"memory":8})");
  wishes.nodes.clear();
  merge_serve("{cpus: 64}");
  CHECK((resources("serve")["memory"] == 4 && conflicts().empty()));
  CHECK_THAT(result.review.notes.at(0), ContainsSubstring("modest"));
}

TEST_CASE_METHOD(SkyMerging, "sky config: what SkyPilot could not read either is an error") {
  const std::string text = GENERATE("a: [", "- a", "kubernetes: on", "# \xE9",
                                    "kubernetes: {pod_config: {spec: {containers: {env: []}}}}");
  const Error error = error_from([&] { merge(text); });
  CHECK(error.code == Code::Config);
  CHECK(error.cause.starts_with("config.yaml"));
}

}  // namespace airgap::test
