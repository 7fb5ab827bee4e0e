// The checks of what a manifest puts into paths, configuration files and HTTP headers.
#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "wheelhouse/store/manifest.hpp"
#include "wheelhouse/store/origin_path.hpp"

namespace airgap {

namespace {

Error not_plain(const std::string& name, std::string_view what) {
  return {Code::BundleDamaged,
          fmt::format("the manifest of {} has {}, which cannot stand in a path or on one line",
                      what, dump(name.substr(0, 200))),
          "make a new bundle with 'sky-airgap bundle'"};
}

void require_one_line_each(const Strings& names, std::string_view what) {
  for (const std::string& name : names) {
    if (std::ranges::any_of(name, [](unsigned char c) { return c < ' '; }))
      throw not_plain(name, what);
  }
}

}  // namespace

void Route::require_plain_headers(std::string_view what) const {
  require_one_line_each({media_type}, what);
  if (!headers) return;
  for (const auto& [name, value] : *headers) require_one_line_each({name, value}, what);
}

void Manifest::require_plain_names(std::string_view what) const {
  const auto on_one_line = [&](const Strings& names) { require_one_line_each(names, what); };
  for (const Route& route : routes) route.require_plain_headers(what);
  for (const Fallback& fallback : fallbacks) on_one_line({fallback.upstream});
  for (const CondaChannel& channel : conda_channels) on_one_line({channel.name, channel.upstream});
  for (const auto& prefix : origins.value_or(std::set<OriginPrefix>{})) {
    // Its host goes into certificates and into a script that pods read.
    if (!can_stand_in_for(prefix.url)) throw not_plain(prefix.url, what);
  }
  for (const Image& image : images) {
    // It becomes a folder's name.
    if (!is_word(image.registry, "-._:[]") || image.registry.starts_with('.'))
      throw not_plain(image.registry, what);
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
