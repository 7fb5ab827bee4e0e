#pragma once

#include "settings/engine/journal.hpp"

namespace airgap {

// The effects that are not files.
class Machine {
 public:
  virtual ~Machine() = default;
  virtual void set_kernel_value(const std::string& key, std::uint64_t value) = 0;
  virtual void perform(const Action& action) = 0;
};

// As `apply_changes`, but the setup stays pending: unless the journal is committed, it is undone.
void apply_on_probation(const std::vector<Change>& changes, Journal& journal, Machine& machine,
                        const std::function<void(const Change&)>& announce);

// Journals the changes and makes them. When one fails, undoes the others and throws.
// `announce` is told of each change before it is made.
void apply_changes(const std::vector<Change>& changes, Journal journal, Machine& machine,
                   const std::function<void(const Change&)>& announce = {});

struct Undone {
  bool found_setup = false;
  std::vector<Change> changes;  // What was done to undo it.
  Strings packages_left;
  Strings notes;
  Strings failures;  // Actions that failed; they keep no file from being restored.
};

// What to do about a file that someone changed after we wrote it. It is never overwritten.
enum class OnEdited : std::uint8_t { Refuse, Keep };

// Undoes the last setup that changed anything, or one that was cut short.
Undone roll_back(Journal journal, Machine& machine, OnEdited on_edited);

}  // namespace airgap
