#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {

void plan_python_runtime(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!wishes.install_python_runtime || !facts.offer) return;
  if (facts.offer->python_runtime_id.empty()) {
    throw Error{Code::BundleIncomplete, "install.runtime is set, but the bundle has no runtime",
                "run 'sky-airgap bundle' again with this airgap.yaml"};
  }
  if (!facts.live) {
    draft.note("install.runtime needs the running system: run 'node setup' once it has booted");
    return;
  }
  // A conda prefix cannot be moved, so each is built where it stays, and a symlink picks one.
  // /var may be mounted noexec, so runtimes go in the store only if the operator chose its folder.
  const fs::path home = wishes.store_dir == kStateDir ? fs::path{kPythonRuntimePath}.parent_path()
                                                      : fs::path{wishes.store_dir};
  const fs::path prefix = home / "runtimes" / facts.offer->python_runtime_id;
  if (!facts.tree.exists(prefix / kPythonReadyMark)) {
    draft.folder(prefix.parent_path());
    draft.act({Verb::BuildPythonRuntime, {prefix}}, Action{Verb::RemovePythonRuntime, {prefix}});
  }
  draft.symlink_after_actions(kPythonRuntimePath, prefix);
  // Last on PATH, so that it hides none of the system's own programs.
  draft.drop_in("/etc/profile.d/sky-airgap-runtime.sh",
                fmt::format("PATH=\"$PATH:{}/bin\"\n", kPythonRuntimePath));
}

}  // namespace airgap
