#include "agent/setup/removal.hpp"

#include <unistd.h>

#include "agent/setup/checks.hpp"
#include "agent/store/stores.hpp"
#include "settings/paths.hpp"

namespace airgap {

bool remove_own_files(const Tree& tree, const std::set<std::string>& stores) {
  std::uintmax_t count = 0;
  // Keep any files that the operator added. Rollback has already removed shares and runtimes.
  for (const std::string& store : stores) {
    const fs::path top = tree.locate(store);
    if (is_image_layout(top)) continue;
    count += remove_blobs(top, {}, {});
  }
  const fs::path state = tree.locate(kStateDir);
  for (const char* name : {"agents", "cluster-journal", "journal", "kubernetes", "misses.log",
                           "shared", "shares", "stores.txt", "tls"})
    count += fs::remove_all(state / name);
  tree.remove_staged_in(kStateDir);
  ::rmdir(state.c_str());
  return count > 0;
}

}  // namespace airgap
