#pragma once

#include <set>

#include "bundler/git/source.hpp"

namespace airgap {

// One Python environment that a task makes or uses. Entries are as the lists in airgap.yaml take
// them, with paths relative to the task's file.
struct TaskEnvironment {
  std::string name;    // Empty for the image's own, which is conda's base where there is conda.
  std::string python;  // "3.9"; empty when the task leaves it to the image or to conda.
  WantedList conda;
  std::vector<WantedList> pip;  // One list for each command, as a later one may undo an earlier.
  bool is_recorded = false;  // Its pip lists are what was downloaded, and are not resolved again.
};

// A command in a task's own scripts.
struct TaskCommand {
  int line = 0;
  std::string text;
};

// A line of a task that will not work offline as it stands.
struct TaskLine {
  Origin origin;
  std::string text, why, instead;
  bool verbatim = false;           // `instead` is the line to paste, and not advice.
  bool works_with_https = false;   // It can stay as it is under mirror_https, which is off.
  bool awaits_repository = false;  // It reads a repository's files, which only `bundle` has.
  bool suggests_record = false;    // `task record` is its first remedy.
  bool needs_edit = false;         // No recording can make it work.

  TaskCommand caller;  // Of an unknown line: its command, or the one that leads to its file.

  bool is_for_record() const { return !needs_edit && !awaits_repository; }
};

// What one task fetches. A file holds several when it is a pipeline.
struct TaskNeeds {
  WantedList pod_images;    // What the task may run in; empty for the default image.
  WantedList other_images;  // Init containers and the like.
  WantedList apt, models, datasets, files, git;
  std::vector<TaskEnvironment> environments;
  std::vector<TaskLine> unknown;  // What these fetch cannot be told from the text.
  std::vector<TaskLine>
      to_rewrite;               // What these fetch is listed above, but they need the internet.
  std::string document;         // The task's YAML, on its own lines of the file.
  std::set<Digest> files_read;  // The task's local files, by their text.
  Strings warnings;
};

struct ScanTerms {
  bool mirror_https = false;
  CheckOut check_out;  // With none, no repository is read.
};
inline constexpr const char* kTurnOnHttps = "set 'mirror_https: true' in airgap.yaml";

// Reads the text and runs none of it. Throws Code::Config.
std::vector<TaskNeeds> scan_task_file(const std::filesystem::path& file,
                                      const ScanTerms& terms = {});

// The same, and under mirror_https with what `task record` has written beside the file.
std::vector<TaskNeeds> needs_of_task_file(const std::filesystem::path& file,
                                          const ScanTerms& terms);

// For the user, within 80 columns: each line's place, why, text and replacement.
std::string describe(const std::vector<TaskLine>& lines);

// Entries keep the logins that the bundler needs, so print them through this. A TaskLine has none.
std::string without_task_credentials(std::string_view text);

class YamlValue;
// Adds the images that the `pod_config` sections of SkyPilot's config name.
void scan_sky_config(const YamlValue& config, TaskNeeds& needs);

}  // namespace airgap
