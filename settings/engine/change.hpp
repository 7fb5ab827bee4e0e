#pragma once

#include <nlohmann/json_fwd.hpp>
#include <variant>

#include "core/text.hpp"
#include "settings/engine/tree.hpp"

namespace airgap {

struct PathChange {
  std::string path;
  std::optional<Entry> before, after;  // nullopt means absent.
};

struct KernelChange {
  std::string key;
  std::uint64_t before = 0, after = 0;
};

enum class Verb : std::uint8_t {
  ReloadSystemd,
  Restart,              // UNIT
  RestartIfThere,       // UNIT, which may have been removed since the setup.
  Reload,               // UNIT
  Stop,                 // UNIT
  RestartRuntime,       // UNIT. Checks its configuration before, and its CRI plugin after.
  StartMirror,          // [in place]. Waits until it serves the configured generation.
  RefreshApt,           // Replaces apt's lists of our sources.
  InstallDebs,          // NAME=VERSION...
  BuildPythonRuntime,   // PREFIX
  RemovePythonRuntime,  // PREFIX
  BuildShare,           // FOLDER
  RemoveShare,          // FOLDER
  SetClock,
  IssueCertificate,   // ID HOST...
  RemoveCertificate,  // ID
};

struct Action {
  Verb verb = Verb::ReloadSystemd;
  Strings arguments;
  bool operator==(const Action&) const = default;
};

struct ActionChange {
  Action action;
  std::optional<Action> undo;  // nullopt: rollback leaves what it did.
};

struct Change {
  std::string setting;  // Its name in plan.cpp, or "kubernetes".
  std::variant<PathChange, KernelChange, ActionChange> what;
};
void to_json(nlohmann::json& json, const Change& change);
void from_json(const nlohmann::json& json, Change& change);

// The access that a change could break. The head tests that access before it confirms a setup.
enum class Risk : std::uint8_t { None, Login, Sudo };

struct Plan {
  std::vector<Change> changes;
  Strings notes;  // What the operator should know, and that we cannot change.
  Risk risk = Risk::None;
};

// One line, such as "write /etc/hosts" or "restart chrony.service".
std::string summary_of(const Change& change);

}  // namespace airgap
