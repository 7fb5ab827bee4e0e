#include <fmt/format.h>

#include "settings/neighbours/config_files.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// The kernel's default number of watches grows with the memory, up to this value.
constexpr std::uint64_t kMostDefaultWatches = 1048576;

// The operator's line that counts at boot.
std::optional<ConfigLine> their_sysctl_line(const Tree& tree, const std::string& key) {
  std::optional<ConfigLine> last;
  for (ConfigLine line : config_lines(tree, drop_ins_of(tree, "sysctl.d"))) {
    const Strings sides = split(replace_all(line.text, " ", ""), '=');
    line.text = sides.back();
    if (!line.is_ours() && sides.front() == key) last = line;
  }
  return last;
}

}  // namespace

std::map<std::string, std::uint64_t> inotify_limits_to_raise(const Tree& tree,
                                                             const Wishes& wishes) {
  std::map<std::string, std::uint64_t> limits;
  if (!wishes.inotify.value_or(wishes.builds_cluster)) return limits;
  for (const auto& [key, least] : kLeastInotify) {
    // Unless settings.inotify is set, keep a value from a site's drop-in that is read after ours.
    const auto theirs = their_sysctl_line(tree, key);
    if (wishes.inotify || !theirs || theirs->file.filename() < fs::path{kInotifyDropIn}.filename())
      limits[key] = least;
  }
  return limits;
}

// Each pod's log and mounted secret uses inotify watches, and the kubelet fails when they run out.
void plan_inotify(const Facts& facts, const Wishes& wishes, Draft& draft) {
  auto wanted = inotify_limits_to_raise(facts.tree, wishes);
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
      const auto theirs = their_sysctl_line(facts.tree, limit.first);
      return theirs && parse_number(theirs->text) >= limit.second;
    });
    // A mounted system's memory size is unknown, and our line must not lower the default limit.
    if (wanted.contains(kInotifyWatches)) wanted[kInotifyWatches] = kMostDefaultWatches;
  }
  raise_kernel_values(facts, wanted, kInotifyDropIn, draft);
}

}  // namespace airgap
