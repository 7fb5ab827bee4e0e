#include <fmt/format.h>

#include "settings/config_files.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// The kernel's own number of watches grows with the memory, up to this.
constexpr std::uint64_t kMostDefaultWatches = 1048576;

std::uint64_t value_in_sysctl_files(const Tree& tree, const std::string& key) {
  std::uint64_t value = 0;
  for (const ConfigLine& line : config_lines(tree, drop_ins_of(tree, "sysctl.d"))) {
    const Strings sides = split(replace_all(line.text, " ", ""), '=');
    if (!line.is_ours() && sides.front() == key) value = parse_number(sides.back()).value_or(0);
  }
  return value;
}

}  // namespace

// Each pod's log and mounted secret takes some, and the kubelet fails when they run out.
void plan_inotify(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!wishes.raises_inotify()) return;
  std::map<std::string, std::uint64_t> wanted{kLeastInotify.begin(), kLeastInotify.end()};
  if (facts.in_container) {
    for (const auto& [key, least] : wanted) {
      if (!facts.kernel.contains(key) || facts.kernel.at(key) >= least) continue;
      draft.note(fmt::format("a container cannot raise {0}: run 'sysctl {0}={1}' on its host", key,
                             least));
    }
    return;
  }
  if (!facts.live) {
    std::erase_if(wanted, [&](const auto& limit) {
      return value_in_sysctl_files(facts.tree, limit.first) >= limit.second;
    });
    // Its memory is not known, and our line must not lower the limit.
    if (wanted.contains(kInotifyWatches)) wanted[kInotifyWatches] = kMostDefaultWatches;
  }
  raise_kernel_values(facts, wanted, kInotifyDropIn, draft);
}

}  // namespace airgap
