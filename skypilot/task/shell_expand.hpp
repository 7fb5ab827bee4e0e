#pragma once

#include <functional>
#include <map>

#include "skypilot/task/shell_syntax.hpp"

namespace airgap {

// A plain variable is an array of one, and the arguments are the array "@".
using ShellVariables = std::map<std::string, Strings>;

// A few lines of shell can expand without end, so all work counts against a fixed budget.
class ShellBudget {
 public:
  struct Spent {};
  void spend(std::size_t units) {
    if (units > left_) throw Spent{};
    left_ -= units;
  }

 private:
  std::size_t left_ = 30'000'000;
};

// Expands words as bash does, less file names. What it cannot know becomes a gap.
struct ShellExpander {
  ShellVariables& variables;
  ShellBudget& budget;
  std::function<std::string(const ShellNode&)> substitute;  // Gives the gap for a $(...).

  Strings fields(const ShellWord& word) const;
  // As in an assignment, where nothing is split.
  std::string joined(const std::vector<ShellPart>& parts) const;

 private:
  Strings values_of(const ShellPart& part) const;
  Strings parameter(const ShellPart& part) const;
  std::optional<Strings> look_up(const ShellPart& part) const;
  std::string edited(const std::string& value, const ShellPart& part) const;
};

}  // namespace airgap
