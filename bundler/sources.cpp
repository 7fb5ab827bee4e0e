#include "bundler/source.hpp"

namespace airgap {

SourceMaker make_apt_source, make_files_source, make_image_apt_source, make_images_source,
    make_kubernetes_source, make_models_source;

// Each stands after those that it builds on.
Sources all_sources(const Job& job) {
  Sources sources;
  for (SourceMaker* make :
       {make_conda_source, make_pip_source, make_apt_source, make_files_source, make_models_source,
        make_kubernetes_source, make_images_source, make_image_apt_source}) {
    sources.push_back(make(job));
  }
  return sources;
}

}  // namespace airgap
