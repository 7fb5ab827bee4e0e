#include <algorithm>

#include "settings/engine/block.hpp"
#include "settings/settings.hpp"

namespace airgap {

void plan_fuse(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!wishes.fuse) return;
  draft.edit("/etc/fuse.conf", [&](const std::string& text) {
    std::string theirs = without_block(text);
    const bool allowed = std::ranges::any_of(
        lines_of(theirs), [](const auto& line) { return trim(line) == "user_allow_other"; });
    if (!*wishes.fuse) return theirs;
    return allowed ? text : with_block(text, "user_allow_other\n");
  });
  if (draft.will_change("/etc/fuse.conf") && !facts.tree.exists("/etc/fuse.conf") &&
      !facts.installs("fuse3")) {
    draft.note(
        "fuse3 is not installed; add it to install.apt, or dpkg will ask about /etc/fuse.conf");
  }
  if (*wishes.fuse && facts.live && !facts.tree.exists("/dev/fuse")) {
    draft.note("there is no /dev/fuse, so FUSE mounts fail until the fuse module is loaded");
  }
}

}  // namespace airgap
