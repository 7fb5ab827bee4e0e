#include <algorithm>

#include "skypilot/task/programs.hpp"

namespace airgap {
namespace {

struct TaskFetcher {
  std::string_view programs;
  std::string_view actions;  // Empty for any.
  std::string_view why, instead;
};

constexpr std::string_view kTaskBuildOnHead =
    "install the program with conda or apt-get; or build it on the head, and put it in the workdir";
constexpr std::string_view kTaskCopyToWorkdir =
    "fetch it on the head, and put it in the workdir or in bundle.files";

constexpr TaskFetcher kTaskFetchers[] = {
    {"add-apt-repository apt-add-repository apt-key", "", "it adds an apt repository",
     "drop the line, and add the repository to target.apt_sources in airgap.yaml"},
    {"npm pnpm yarn bun", "install i ci add update dlx", "npm packages are not mirrored",
     kTaskBuildOnHead},
    {"npx", "", "npm packages are not mirrored", kTaskBuildOnHead},
    {"cargo rustup", "install build run fetch update toolchain",
     "Rust's crates and toolchains are not mirrored", kTaskBuildOnHead},
    {"go", "install get build run mod", "Go modules are not mirrored", kTaskBuildOnHead},
    {"gem bundle snap brew", "install", "its packages are not mirrored", kTaskBuildOnHead},
    {"yum dnf microdnf apk zypper", "install add update upgrade groupinstall",
     "only apt's system packages are mirrored",
     "use an image of Debian or Ubuntu and apt-get, or install the program with conda"},
    {"docker podman nerdctl docker-compose", "pull run build compose up create",
     "it fetches images from inside the pod",
     "run the task in that image, with 'image_id: docker:IMAGE' under resources"},
    {"poetry pdm pipenv pixi", "install sync add update lock", "it installs from a lock of its own",
     "export a requirements.txt on the head, and write 'pip install -r requirements.txt'"},
    {"pyenv", "install", "it downloads a Python", "conda create -y -n NAME python=VERSION"},
    {"gsutil rclone azcopy s5cmd", "", "it reads or writes a cloud's storage", kTaskCopyToWorkdir},
    {"aws gcloud az", "s3 s3api storage", "it reads or writes a cloud's storage",
     kTaskCopyToWorkdir},
    {"gdown kaggle", "", "it downloads from a service that is not mirrored", kTaskCopyToWorkdir},
    {"dvc svn hg gh", "pull get checkout clone release repo",
     "it downloads from a service that is not mirrored", kTaskCopyToWorkdir},
    {"spacy nltk.downloader playwright tune modelscope", "download install",
     "it downloads from a service that is not mirrored", kTaskCopyToWorkdir},
};

// These sign each request, need a daemon or a suite that only apt_sources can add, or do more than
// GET.
constexpr std::string_view kUnrecordablePrograms =
    "add-apt-repository apt-add-repository apt-key docker podman nerdctl docker-compose snap "
    "gsutil "
    "rclone azcopy s5cmd aws gcloud az kaggle dvc svn hg gh";

}  // namespace

bool scan_other_fetcher(TaskScan& scan, const TaskCall& call) {
  const std::string program = call.program();
  if (program == "git") {
    scan_git(scan, call);
    return true;
  }
  const auto* fetcher = std::ranges::find_if(kTaskFetchers, [&](const TaskFetcher& one) {
    return is_listed(program, one.programs) &&
           (one.actions.empty() || is_listed(call.leading_options("").operand(0), one.actions));
  });
  if (fetcher == std::end(kTaskFetchers)) return false;
  if (is_listed(program, kUnrecordablePrograms)) {
    scan.report.refuse(call, std::string{fetcher->why}, std::string{fetcher->instead});
  } else {
    scan.report.unknown(call, std::string{fetcher->why}, std::string{fetcher->instead});
  }
  scan_model_options(scan, call);
  return true;
}

}  // namespace airgap
