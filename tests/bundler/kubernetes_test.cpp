#include "bundler/kubernetes/manifest_images.hpp"
#include "tests/bundler/image_fixtures.hpp"

namespace airgap::test {
namespace {

constexpr const char* kConfiguration =
    R"({"apiVersion":"kubeadm.k8s.io/v1beta4","kind":"ClusterConfiguration",)"
    R"("kubernetesVersion":"v1.34.3","imageRepository":"one.example/k8s",)"
    R"("dns":{"imageTag":"v1.8.4"},"etcd":{"local":{"imageTag":"3.5.16"}}})";

TEST_CASE("kubernetes: the images of every container in a manifest are found") {
  CHECK(images_in_manifest(R"(---
kind: CronJob
spec: {jobTemplate: {spec: {template: {spec: {
  initContainers: [{image: init}],
  containers: [{image: "one.example/a:1"}, {image: "one.example/b:1"}]}}}}}
---
# Nothing here.
---
kind: List
items:
  - {kind: Pod, spec: {containers: [{image: "one.example/a:1"}, {image: "team/c:2"}]}}
  - {kind: ConfigMap, data: {image: "one.example/not-run:1"}}
  - {kind: CustomResourceDefinition, spec: {containers: {image: {type: string}}}}
)",
                           "m.yaml") == Strings{"docker.io/library/init:latest", "one.example/a:1",
                                                "one.example/b:1", "docker.io/team/c:2"});
}

TEST_CASE("kubernetes: a bad version or manifest is refused with its line, before any download") {
  Project project;
  const auto cause = [&](const std::string& version, const std::string& manifest) {
    write_file(project.file("m.yaml"), manifest);
    project.request.kubernetes =
        KubernetesRequest{entries({version})[0], kConfiguration, entries({"m.yaml"})};
    return project.failure().cause;
  };
  CHECK(cause("1.34", "") == "airgap.yaml:1: '1.34' is not a Kubernetes version");
  CHECK(cause("1.34.3", "<html>") == "m.yaml:1: this is not a Kubernetes object");
  CHECK(cause("1.34.3", "kind: Pod\ncontainers:\n- image: $IMAGE") ==
        "m.yaml:3: '$IMAGE' is not an image's name");
  CHECK_THAT(cause("1.34.3", "kind: [Pod"), ContainsSubstring("m.yaml:1: "));
}

TEST_CASE("upstream: a Kubernetes bundle has three programs and just the images that they ask for",
          "[upstream]") {
  if (!run({.argv = {"unshare", "-rn", "true"}}).ok())
    SKIP("kubeadm cannot be cut off the network");
  if (this_arch() != "x86_64") SKIP("conda-forge has Kubernetes only for x86_64");
  Project project{Project::Machine::Real};
  // The registry's fixture moves HOME, where the way to conda-forge may be written.
  if (const auto condarc = read_file_if_present(home_directory() / ".condarc")) {
    write_file(project.home() / ".condarc", *condarc);
  }
  const Registry registry{project, "one.example"};
  Layout layout{project.scratch("layout")};
  const std::string image = layout.image({{{"app", "tiny"}}});
  Strings expected;
  for (const std::string name :
       {"cni:1", "k8s/coredns:v1.8.4", "k8s/etcd:3.5.16", "k8s/kube-apiserver:v1.34.3",
        "k8s/kube-controller-manager:v1.34.3", "k8s/kube-proxy:v1.34.3",
        "k8s/kube-scheduler:v1.34.3", "k8s/pause:3.10.1"}) {
    registry.push(layout, image, name);
    expected.push_back("one.example/" + replace_all(name, ":", " "));
  }
  const Upstream web;
  const Strings texts{"kind: Pod\nspec: {containers: [{image: 'one.example/cni:1'}]}\n",
                      "kind: Namespace\n"};
  write_file(web.folder() / "cni.yaml", texts[0]);
  write_file(project.file("after.yaml"), texts[1]);
  project.request.kubernetes = KubernetesRequest{entries({"1.34.3"})[0], kConfiguration,
                                                 entries({web.url("/cni.yaml"), "after.yaml"})};
  const BundleResult result = project.bundle();

  CHECK(versions(result, "image") == expected);
  CHECK(versions(result, "tool") == Strings{"kubeadm 1.34.3", "kubectl 1.34.3", "kubelet 1.34.3"});
  CHECK(versions(result, "conda").empty());
  const KubernetesContent content = result.manifest.kubernetes.value_or(KubernetesContent{});
  CHECK(content.sandbox_image == "one.example/k8s/pause:3.10.1");
  CHECK(content.cluster_configuration == kConfiguration);
  CHECK(content.manifests == std::vector<Blob>{{Digest::of(texts[0]), texts[0].size()},
                                               {Digest::of(texts[1]), texts[1].size()}});
  for (const Blob& program : {content.kubeadm, content.kubelet, content.kubectl}) {
    const fs::path file = project.options.cache_dir / "blobs/sha256" / program.digest.hex();
    for (const auto& line : lines_of(output_of({.argv = {"readelf", "--dynamic", file}}))) {
      if (!contains(line, "(NEEDED)")) continue;
      CAPTURE(line);
      CHECK(has({"libc", "libdl", "libpthread", "libresolv"},
                split(split(line, '[').at(1), '.').at(0)));
    }
  }

  const Digest hash = project.bundle_hash();
  project.check_out_afresh();
  project.bundle_locked();
  CHECK(project.bundle_hash() == hash);
}

}  // namespace
}  // namespace airgap::test
