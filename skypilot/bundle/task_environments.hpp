#pragma once

#include "bundler/environment.hpp"
#include "skypilot/bundle/sources.hpp"
#include "skypilot/task/scan.hpp"

namespace airgap {

struct BundledTask {
  std::string name;  // Unique, and fit for the lock.
  fs::path folder;
  TaskNeeds needs;
};

std::vector<BundledTask> read_tasks(const WantedList& files, const BundleRequest& like,
                                    const CheckOut& check_out = {});

// Throws Code::TaskNeedsInternet for lines that would fail, or only warns of them.
enum class UnknownLines : std::uint8_t { Refuse, Allow };
void check_tasks(const std::vector<BundledTask>& tasks, UnknownLines unknown, Progress& progress);

// `like` has the blades' target. `systems` are those of the images that the task may run in.
// The pip commands follow the conda environments, whose Python they are resolved for.
std::vector<Environment> conda_environments_of(const BundledTask& task, const BundleRequest& like,
                                               const std::vector<ImageSurvey>& systems);
std::vector<Environment> pip_environments_of(const BundledTask& task, const BundleRequest& like,
                                             const std::vector<ImageSurvey>& systems,
                                             const Answers& answers);

// An empty request for the blades' OS and architecture, with this Python and glibc.
BundleRequest request_for(const ImageSurvey& system, const BundleRequest& like);

// Empty when the environment has none.
std::string conda_python_in(const Answers& answers, const std::string& environment);

}  // namespace airgap
