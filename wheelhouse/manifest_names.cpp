// Manifest::require_plain_names
#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "wheelhouse/manifest.hpp"

namespace airgap {

void Manifest::require_plain_names(std::string_view what) const {
  const auto refuse = [&](const std::string& name) {
    return Error{
        Code::BundleDamaged,
        fmt::format("the manifest of {} has {}, which cannot stand in a path or on one line", what,
                    dump(name.substr(0, 200))),
        "make a new bundle with 'sky-airgap bundle'"};
  };
  const auto on_one_line = [&](const Strings& names) {
    for (const std::string& name : names) {
      if (std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) throw refuse(name);
    }
  };
  for (const Route& route : routes) {
    on_one_line({route.media_type});
    if (!route.headers) continue;
    for (const auto& [name, value] : *route.headers) on_one_line({name, value});
  }
  for (const Fallback& fallback : fallbacks) on_one_line({fallback.upstream});
  for (const CondaChannel& channel : conda_channels) on_one_line({channel.name, channel.upstream});
  for (const Image& image : images) {
    // It becomes a folder's name.
    if (!is_word(image.registry, "-._:[]") || image.registry.starts_with('.'))
      throw refuse(image.registry);
    on_one_line({image.reference(), image.digest});
  }
  if (apt) {
    on_one_line({apt->architecture});
    for (const AptSuite& suite : apt->suites) {
      on_one_line({suite.upstream, suite.suite});
      on_one_line(suite.components);
    }
  }
  if (runtime) {
    on_one_line(runtime->conda);
    on_one_line(runtime->pip);
  }
  if (kubernetes) on_one_line({kubernetes->version, kubernetes->sandbox_image});
}

}  // namespace airgap
