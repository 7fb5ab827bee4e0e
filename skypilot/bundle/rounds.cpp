// The order in which a bundle with SkyPilot is resolved. Each round needs the one before it.

#include <fmt/format.h>

#include <algorithm>

#include "bundler/target.hpp"
#include "core/version.hpp"
#include "skypilot/bundle/request.hpp"
#include "skypilot/bundle/task_environments.hpp"
#include "skypilot/home.hpp"
#include "yaml/value.hpp"

namespace airgap {
namespace {

constexpr const char* kReleaseEnvironment = "skypilot";
constexpr const char* kPodsEnvironment = "pods";
constexpr const char* kRuntimeEnvironment = "skypilot-runtime";
// Used until SkyPilot's wheel, if one is bundled, names the pods' Python.
constexpr const char* kUsualPodPython = "3.10";
// The debs that SkyPilot assumes an image has, and the headers that gcc needs.
constexpr auto kImageDebs = {"sudo", "ca-certificates", "procps", "netbase", "libc6-dev"};
// Tasks count on these, as SkyPilot's own image has git.
constexpr auto kCloningDebs = {"git", "git-lfs"};

void append_wanted(WantedList& list, const WantedList& more) {
  list.insert(list.end(), more.begin(), more.end());
}

Section section_of(const Answers& answers, const std::string& environment,
                   const std::string& source) {
  const auto answer = answers.find(environment);
  return answer != answers.end() && answer->second.sections.contains(source)
             ? answer->second.sections.at(source)
             : Section{};
}

std::function<Sources(const Job&)> only(
    std::vector<std::unique_ptr<Source> (*)(const Job&)> makers) {
  return [makers = std::move(makers)](const Job& job) {
    Sources sources;
    for (const auto make : makers) sources.push_back(make(job));
    return sources;
  };
}

TaskNeeds images_in_sky_config(const SkyRequest& sky, const fs::path& base_dir) {
  const fs::path path =
      sky.config ? Paths{base_dir}.existing(*sky.config, base_dir) : sky_config_path();
  const YamlValue root =
      YamlValue::parse(decode_text(read_file_if_present(path).value_or("")), path);
  TaskNeeds needs;
  scan_sky_config(root, needs);
  return needs;
}

class SkyRounds {
 public:
  SkyRounds(BundleRequest blades, SkyRequest sky, Progress& progress)
      : blades_(std::move(blades)),
        sky_(std::move(sky)),
        origin_(sky_.version ? sky_.version->origin : Origin{}),
        tasks_(read_tasks(sky_.tasks, blades_)),
        progress_(progress) {
    if (!tasks_clone()) check();
    if (!sky_.version) return;
    configured_ = images_in_sky_config(sky_, blades_.base_dir);
    for (const auto& image : {sky_.image, sky_.gpu_image}) {
      if (image) configured_.pod_images.push_back(*image);
    }
  }

  // The tasks are read again, with the files of what they clone.
  std::vector<Environment> repositories(const Answers& /*answers*/) {
    if (!tasks_clone())
      return blades_.git.empty() ? std::vector<Environment>{}
                                 : std::vector{git_environment(blades_)};
    return {git_environment(blades_, [this](const CheckOut& check_out) {
      tasks_ = read_tasks(sky_.tasks, blades_, check_out);
      WantedList cloned;
      for (const auto& task : tasks_) append_wanted(cloned, task.needs.git);
      return cloned;
    })};
  }

  // The wheel says what else is needed.
  std::vector<Environment> release(const Answers& /*answers*/) const {
    if (tasks_clone()) check();
    if (!sky_.version) return {};
    BundleRequest request = request_for({kUsualPodPython}, blades_);
    request.pip = {
        {sky_.version->text == "latest" ? "skypilot" : "skypilot==" + sky_.version->text, origin_}};
    request.pip_no_deps = true;
    return {{kReleaseEnvironment, request, only({make_pip_source, make_release_source})}};
  }

  // All debs and images are here, as the mirror has one place for each apt suite.
  std::vector<Environment> blades(const Answers& answers) const {
    const SkyRelease sky = release_in(answers);
    BundleRequest request = blades_;
    WantedList later = request.apt;
    WantedList pod_images = configured_.pod_images;
    append_wanted(request.images, configured_.other_images);
    for (const auto& task : tasks_) {
      const TaskNeeds& needs = task.needs;
      append_wanted(request.images, needs.other_images);
      append_wanted(request.models, needs.models);
      append_wanted(request.datasets, needs.datasets);
      append_wanted(request.files, needs.files);
      append_wanted(pod_images, needs.pod_images);
      if (needs.pod_images.empty()) append_wanted(sky_.version ? later : request.apt, needs.apt);
      if (needs.apt.empty()) continue;
      for (const auto& image : images_of(task))
        append_wanted(request.image_apt[image.text], needs.apt);
    }
    append_wanted(request.images, pod_images);
    WantedList baked = wanted(sky.debs);
    if (sky_.version) {
      for (const auto& image : pod_images) append_wanted(request.image_apt[image.text], baked);
      append_wanted(baked, wanted({kImageDebs.begin(), kImageDebs.end()}));
      if (blades_.mirror_https)
        append_wanted(baked, wanted({kCloningDebs.begin(), kCloningDebs.end()}));
      append_wanted(request.blade_apt, wanted({kSkyHeadDebs.begin(), kSkyHeadDebs.end()}));
    }
    return {{kBladesEnvironment, request, [=, with_base = bakes()](const Job& job) {
               Sources sources = all_sources(job);
               if (with_base) sources.push_back(make_pod_apt_source(job, baked, later));
               sources.push_back(make_survey_source(job, pod_images));
               return sources;
             }}};
  }

  std::vector<Environment> conda(const Answers& answers) const {
    std::vector<Environment> environments;
    if (sky_.version) {
      BundleRequest request =
          request_for({release_in(answers).python, oldest_glibc(answers)}, blades_);
      const auto& cluster = blades_.kubernetes;
      request.conda = wanted({"python=" + request.target.python, "conda",
                              "kubernetes-client" + (cluster ? "=" + cluster->version.text : "")});
      request.runtime = true;
      environments.push_back({kPodsEnvironment, request, only({make_conda_source})});
    }
    for (const auto& task : tasks_) {
      for (auto& one : conda_environments_of(task, blades_, systems_of(task, answers))) {
        environments.push_back(std::move(one));
      }
    }
    return environments;
  }

  std::vector<Environment> pip(const Answers& answers) const {
    std::vector<Environment> environments;
    if (sky_.version) {
      const SkyRelease sky = release_in(answers);
      const BundleRequest for_pods =
          request_for({pod_python(answers), oldest_glibc(answers)}, blades_);
      BundleRequest request = for_pods;
      request.pip = wanted(sky.pip);
      // Releases 34 and 35 obey https_proxy but forget no_proxy, so a pod would lose the API
      // server.
      if (blades_.mirror_https) request.pip.push_back({"kubernetes!=34.*,!=35.*", origin_});
      // SkyPilot leaves most versions open, and later ones break its older releases.
      request.pip_as_of = sky.as_of;
      request.runtime = true;
      environments.push_back({kRuntimeEnvironment, request, only({make_pip_source})});
      // bundle.pip is for pods too, whatever Python the blades have.
      if (!blades_.pip.empty() &&
          section_of(answers, kBladesEnvironment, "pip").notes.text("python") != sky.python) {
        request = for_pods;
        request.pip = blades_.pip;
        request.pip_is_optional = true;
        environments.push_back({"pods-pip", request});
      }
    }
    for (const auto& task : tasks_) {
      for (auto& one : pip_environments_of(task, blades_, systems_of(task, answers), answers)) {
        environments.push_back(std::move(one));
      }
    }
    return environments;
  }

  std::vector<Environment> image(const Answers& answers) const {
    if (!sky_.version) return {};
    PodMakings makings{.release = release_in(answers),
                       .conda = section_of(answers, kPodsEnvironment, "conda"),
                       .pip = section_of(answers, kRuntimeEnvironment, "pip"),
                       .image = sky_.image.value_or(Wanted{}).text,
                       .gpu_image = sky_.gpu_image.value_or(Wanted{}).text};
    require_one_skypilot(answers, makings.release.version);
    if (bakes()) makings.debs = baked_debs(section_of(answers, kBladesEnvironment, kPodAptSource));
    return {{"pod-image", request_for({}, blades_), [makings](const Job& job) {
               Sources sources;
               sources.push_back(make_pod_image_source(job, makings));
               return sources;
             }}};
  }

 private:
  bool tasks_clone() const {
    return std::ranges::any_of(tasks_,
                               [](const BundledTask& task) { return !task.needs.git.empty(); });
  }
  void check() const {
    check_tasks(tasks_, sky_.allow_unknown ? UnknownLines::Allow : UnknownLines::Refuse, progress_);
  }
  bool bakes() const { return sky_.version && !sky_.image; }

  WantedList wanted(const Strings& texts) const {
    WantedList list;
    for (const auto& text : texts) list.push_back({text, origin_});
    return list;
  }

  static SkyRelease release_in(const Answers& answers) {
    return SkyRelease::from(section_of(answers, kReleaseEnvironment, kReleaseSource).notes);
  }

  std::string pod_python(const Answers& answers) const {
    if (!sky_.version) return kUsualPodPython;
    const std::string exact = conda_python_in(answers, kPodsEnvironment);
    return exact.empty() ? release_in(answers).python : exact;
  }

  const WantedList& images_of(const BundledTask& task) const {
    return task.needs.pod_images.empty() ? configured_.pod_images : task.needs.pod_images;
  }

  // An image with no Python or no pip of its own gets ours.
  std::vector<ImageSurvey> systems_of(const BundledTask& task, const Answers& answers) const {
    std::vector<ImageSurvey> systems;
    if (task.needs.pod_images.empty() && !sky_.image) systems.push_back({pod_python(answers)});
    for (const auto& image : images_of(task)) {
      ImageSurvey system =
          survey_of(section_of(answers, kBladesEnvironment, kSurveySource), image.text);
      if (!system.python.empty()) systems.push_back(system);
      if (system.python.empty() || !system.has_pip)
        systems.push_back({pod_python(answers), system.glibc});
    }
    return systems;
  }

  // One runtime serves all images.
  std::string oldest_glibc(const Answers& answers) const {
    std::string oldest = answers.at(kBladesEnvironment).target.glibc;
    WantedList images = configured_.pod_images;
    for (const auto& task : tasks_) append_wanted(images, task.needs.pod_images);
    for (const auto& image : images) {
      const std::string glibc =
          survey_of(section_of(answers, kBladesEnvironment, kSurveySource), image.text).glibc;
      if (!glibc.empty() && Version::at_start_of(glibc) < Version::at_start_of(oldest))
        oldest = glibc;
    }
    return oldest;
  }

  // A pod asks for SkyPilot with no version, and would take the newest.
  void require_one_skypilot(const Answers& answers, const std::string& version) const {
    for (const auto& [name, answer] : answers) {
      const Section section = section_of(answers, name, "pip");
      const Pin* other = section.find(ArtifactKind::Pip, "skypilot");
      if (other == nullptr || other->version == version) continue;
      throw Error{Code::SkyPilotMismatch,
                  origin_.says(fmt::format("SkyPilot is {} here, but a pip list of '{}' brings {}",
                                           version, name, other->version)),
                  fmt::format("write skypilot=={} in that list, or leave it out", version)};
    }
  }

  BundleRequest blades_;
  SkyRequest sky_;
  Origin origin_;
  std::vector<BundledTask> tasks_;
  Progress& progress_;
  TaskNeeds configured_;  // The images that any task may run in, or beside.
};

}  // namespace

std::vector<Round> rounds_with_skypilot(const BundleRequest& blades, const SkyRequest& sky,
                                        Progress& progress) {
  const auto plan = std::make_shared<SkyRounds>(blades, sky, progress);
  std::vector<Round> rounds{std::bind_front(&SkyRounds::repositories, plan)};
  for (const auto round : {&SkyRounds::release, &SkyRounds::blades, &SkyRounds::conda,
                           &SkyRounds::pip, &SkyRounds::image}) {
    rounds.emplace_back(std::bind_front(round, plan));
  }
  return rounds;
}

}  // namespace airgap
