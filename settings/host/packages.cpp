#include "settings/settings.hpp"

namespace airgap {

void plan_packages(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.live && !wishes.install_apt.empty()) {
    draft.note("install.apt needs the running system: run 'node setup' once it has booted");
  }
  if (!facts.debs_to_install.empty()) {
    draft.act({Verb::InstallDebs, facts.debs_to_install}, std::nullopt);
  }
}

}  // namespace airgap
