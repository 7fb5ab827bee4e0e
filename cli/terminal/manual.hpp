#pragma once

#include "core/fd.hpp"
#include "core/text.hpp"

namespace airgap {

// The command line as data, from which the man pages and the completions are made.
struct CommandSheet {
  struct Option {
    Strings names;  // None for a positional argument.
    std::string value, meaning;
  };
  std::string path;  // "sky-airgap node setup"
  std::string summary, example;
  std::vector<Option> options;
  Strings commands;
};
using CommandSheets = std::vector<CommandSheet>;

// Lays man pages and completions out below `share`, as /usr/share has them.
void write_manual(const CommandSheets& sheets, const fs::path& share);

}  // namespace airgap
