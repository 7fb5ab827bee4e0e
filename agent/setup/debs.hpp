#pragma once

#include "agent/store/content.hpp"
#include "core/process.hpp"

namespace airgap {

// The machine's own apt, shown the bundled debs and nothing else. It never reads the machine's
// sources or lists, so it waits for no unreachable host and leaves the head's apt as it was.
class BundledDebs {
 public:
  explicit BundledDebs(const Content& content);

  // What installing `names` would unpack, as "NAME=VERSION". Needs no deb to be here yet.
  // The error names installed packages that would need an upgrade too but are not in the bundle.
  // With `records_misses`, they also go to the log of misses.
  Strings simulate(const Strings& names, bool records_misses = false) const;
  void install(const Strings& names, const std::function<void()>& on_progress) const;

 private:
  Command apt_get(const Strings& arguments) const;
  Command install_command(const char* mode, const Strings& names) const;
  Strings tied_and_stuck(const Strings& names) const;

  const Content& content_;
  TempDir state_;
};

// True only when a simulation would surely find nothing to do. It is far quicker than one.
bool are_installed_as_bundled(const Content& content, const Strings& names, const Tree& tree);

// Those of `names` that no installed package is or provides.
Strings absent_debs(const Strings& names, const Tree& tree);
// Whether dpkg was interrupted while installing the package.
bool is_half_installed(const std::string& name, const Tree& tree);

std::uint64_t installed_size_bytes(const Content& content, const Strings& debs);

// Replaces the machine's lists of the mirror's sources; with no such sources, removes them.
void refresh_apt_lists();

}  // namespace airgap
