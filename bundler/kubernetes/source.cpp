#include "bundler/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/conda/micromamba.hpp"
#include "bundler/kubernetes/manifest_images.hpp"
#include "core/version.hpp"
#include "wheelhouse/store/image_name.hpp"

namespace airgap {
namespace {

struct Program {
  const char* name;
  const char* package;
};
constexpr std::array<Program, 3> kPrograms{{{"kubeadm", "kubernetes-node"},
                                            {"kubelet", "kubernetes-node"},
                                            {"kubectl", "kubernetes-client"}}};

class KubernetesSource : public Source {
 public:
  explicit KubernetesSource(const Job& job)
      : Source("kubernetes", job), request_(job.request.kubernetes.value_or(KubernetesRequest{})) {
    if (!job.request.kubernetes) return;
    if (Version::parse(request_.version.text).value_or(Version{}).numbers.size() != 3) {
      throw Error{Code::Config,
                  request_.version.origin.says(
                      fmt::format("'{}' is not a Kubernetes version", request_.version.text)),
                  "write all three numbers, such as 1.34.3"};
    }
    learn_conda_access(supply().access);
    for (const auto& wanted : request_.manifests) manifests_.push_back(locate(wanted));
  }

  std::optional<Question> question(const Sections& /*earlier*/) override {
    if (!job().request.kubernetes) return {};
    Question question{{"version " + request_.version.text, request_.cluster_configuration},
                      {"arch " + job().target.arch, "glibc " + job().target.glibc}};
    for (const auto& pin : manifests_) question.asked.push_back("manifest " + pin.name);
    return question;
  }

  void resolve(const Section& old, Section& section) override {
    // The manifests go first, so that a mistake in one shows before the large downloads.
    Strings images;
    for (std::size_t at = 0; at < manifests_.size(); ++at) {
      const Pin pin = pin_manifest(at, old);
      section.notes.lists["manifests"].push_back(pin.name);
      if (section.find(pin.kind, pin.name) == nullptr) section.pins.push_back(pin);
      for (const auto& image : images_in_manifest(supply().read(pin), pin.name)) {
        images.push_back(image);
      }
    }
    std::vector<Pin> programs = kept_programs(old, section.question);
    const bool same = !programs.empty() && has(old.question.asked, request_.cluster_configuration);
    if (programs.empty()) programs = fetch_programs(job().target.arch, kPrograms.size());
    section.pins.insert(section.pins.end(), programs.begin(), programs.end());

    const Strings own = same ? old.notes.list("kubeadm_images") : ask_kubeadm(programs.at(0));
    images.insert(images.end(), own.begin(), own.end());
    section.notes.lists["kubeadm_images"] = own;
    section.notes.lists["images"] = as_set(images);
  }

  void publish(const Section& section, Manifest& manifest) override {
    const auto blob_of = [&](ArtifactKind kind, const std::string& name) {
      if (const Pin* pin = section.find(kind, name)) return pin->blob;
      throw invalid_lock(fmt::format("the lock pins no {} '{}'", name_of(kind), name));
    };
    KubernetesContent content{.version = request_.version.text,
                              .kubeadm = blob_of(ArtifactKind::Tool, "kubeadm"),
                              .kubelet = blob_of(ArtifactKind::Tool, "kubelet"),
                              .kubectl = blob_of(ArtifactKind::Tool, "kubectl"),
                              .cluster_configuration = request_.cluster_configuration};
    for (const auto& image : section.notes.list("kubeadm_images")) {
      const auto name = ImageName::parse(image);
      if (name && name->place().ends_with("/pause")) content.sandbox_image = image;
    }
    for (const auto& name : section.notes.list("manifests")) {
      content.manifests.push_back(blob_of(ArtifactKind::Manifest, name));
    }
    manifest.kubernetes = std::move(content);
  }

 private:
  Pin locate(const Wanted& wanted) {
    Pin pin{.kind = ArtifactKind::Manifest};
    if (is_web_url(wanted.text)) {
      supply().access.learn_from(wanted.text);
      job().paths.locate(pin, wanted.text);
    } else {
      const fs::path path = job().paths.existing(wanted, job().paths.base_dir());
      if (!fs::is_regular_file(path)) {
        throw Error{Code::Config,
                    wanted.origin.says(fmt::format("'{}' is not a file", wanted.text)),
                    "list each manifest, in the order in which to apply them"};
      }
      job().paths.locate(pin, path);
    }
    pin.name = pin.url + pin.path;
    return pin;
  }

  Pin pin_manifest(std::size_t index, const Section& old) try {
    Pin pin = manifests_[index];
    const Pin* kept = old.find(pin.kind, pin.name);
    if (pin.url.empty()) {
      pin.blob = job().depot.add_local(job().paths.base_dir() / pin.path);
    } else if (kept != nullptr && !job().moves(*kept)) {
      pin.blob = kept->blob;
    } else {
      pin.blob = supply().fetch({{pin.url}})[0].value();
    }
    return pin;
  } catch (Error& error) {
    error.cause = request_.manifests[index].origin.says(error.cause);
    throw;
  }

  // All three, or none.
  std::vector<Pin> kept_programs(const Section& old, const Question& question) const {
    std::vector<Pin> pins;
    for (const auto& program : kPrograms) {
      const Pin* pin = old.find(ArtifactKind::Tool, program.name);
      if (pin == nullptr || pin->version != request_.version.text || job().moves(*pin) ||
          old.question.given != question.given) {
        return {};
      }
      pins.push_back(*pin);
    }
    return pins;
  }

  // The first `count` of kPrograms. They need only glibc, whatever their packages depend on.
  std::vector<Pin> fetch_programs(const std::string& arch, std::size_t count) {
    step("resolving");
    const TempDir scratch{job().scratch};  // The conda list is being solved at the same time.
    Job solving = job();
    solving.target.arch = arch;
    solving.scratch = scratch.path();
    CondaList list{.channels = {"conda-forge"}, .no_defaults = true};
    for (std::size_t at = 0; at < count; ++at) {
      list.specs.push_back({fmt::format("{}=={}", kPrograms.at(at).package, request_.version.text),
                            request_.version.origin});
    }
    CondaSolution solution;
    try {
      solution = Micromamba{solving, supply().access}.solve(list, {});
    } catch (Error& error) {
      if (error.code != Code::Unsolvable) throw;
      error.cause = replace_all(
          error.cause, "the conda list has no solution for the target",
          fmt::format("conda-forge has no Kubernetes {} for {}", request_.version.text, arch));
      error.remedy =
          "choose a version that 'micromamba search -c conda-forge kubernetes-node' lists";
      throw;
    }
    std::vector<Pin> pins;
    for (std::size_t at = 0; at < count; ++at) {
      for (const auto& package : solution) {
        if (package.pin.name != kPrograms.at(at).package) continue;
        pins.push_back(pin_of(package, job(), supply()));
      }
    }
    for (const auto& pin : pins) supply().require({pin});  // One package may hold two programs.
    step("unpacking");
    for (std::size_t at = 0; at < count; ++at) {
      pins.at(at) = supply().extract_tool(pins.at(at), std::string{"bin/"} + kPrograms.at(at).name);
      pins.at(at).name = kPrograms.at(at).name;
    }
    return pins;
  }

  Strings ask_kubeadm(const Pin& for_target) {
    const Pin kubeadm =
        job().target.arch == this_arch() ? for_target : fetch_programs(this_arch(), 1).at(0);
    step("asking kubeadm for its images");
    const TempDir folder{job().scratch};
    supply().copy_to(kubeadm, folder / "kubeadm");
    fs::permissions(folder / "kubeadm", fs::perms::owner_all);
    write_file(folder / "cluster.json", request_.cluster_configuration);
    Command command{.argv = {fs::absolute(folder / "kubeadm"), "config", "images", "list",
                             "--config", folder / "cluster.json"}};
    // The answer must not depend on the head's network, so kubeadm gets none where that is allowed.
    if (find_on_path("unshare") && run({.argv = {"unshare", "-rn", "true"}}).ok()) {
      command.argv.insert(command.argv.begin(), {"unshare", "-rn"});
    }
    return words_of(
        run_checked(command, Code::ToolFailed, "correct the 'kubernetes:' section of airgap.yaml"));
  }

  KubernetesRequest request_;
  std::vector<Pin> manifests_;  // All but their blobs.
};

}  // namespace

std::unique_ptr<Source> make_kubernetes_source(const Job& job) {
  return std::make_unique<KubernetesSource>(job);
}

}  // namespace airgap
