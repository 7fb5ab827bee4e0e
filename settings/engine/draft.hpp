#pragma once

#include "settings/engine/change.hpp"
#include "settings/facts.hpp"

namespace airgap {

inline constexpr const char* kDropInHeader =
    "# Written by sky-airgap. Change airgap.yaml instead.\n";

// A plan in the making. A setting says how things should be; the draft keeps only what differs.
// Files and kernel values come first, then one reload of systemd, then the actions in order.
// For a mounted system it keeps the files alone. Each `bool` result says whether anything differs.
class Draft {
 public:
  explicit Draft(const Facts& facts) : facts_(facts) {}

  void begin_setting(std::string name) { setting_ = std::move(name); }

  // A file of ours. `body` follows a comment that says so.
  bool drop_in(const fs::path& path, std::string_view body, mode_t mode = 0644);
  bool file(const fs::path& path, std::string bytes, mode_t mode = 0644);
  // A file of the operator's, through any symlink. It keeps its mode and owner.
  bool edit(const fs::path& path, const std::function<std::string(const std::string&)>& rewrite);
  bool block(const fs::path& path, std::string_view body);
  bool symlink(const fs::path& path, const fs::path& target);
  bool remove(const fs::path& path);
  bool entry(const fs::path& path, const std::optional<Entry>& wanted);  // Absent: removes it.
  void folder(const fs::path& path);
  void kernel_value(const std::string& key, std::uint64_t value);

  void reload_systemd();
  // An action that several settings ask for is taken once.
  void act(Action action, std::optional<Action> undo);
  // An action that only makes files. It runs with the file changes, even for a mounted system.
  void act_on_files(Action action, std::optional<Action> undo);
  // Rollback restarts the unit again or, if it was not running, stops it.
  void restart(const std::string& unit);
  // For a symlink to what an action builds.
  void symlink_after_actions(const fs::path& path, const fs::path& target);

  bool will_change(const fs::path& path) const;
  void note(const std::string& text) { add_once(notes_, text); }
  Plan finish() &&;

 private:
  bool put(const fs::path& path, const Entry& wanted, std::vector<Change>& stage);

  const Facts& facts_;
  std::string setting_;
  std::set<fs::path> planned_;
  std::vector<Change> files_, reload_, actions_;
  Strings notes_;
};

}  // namespace airgap
