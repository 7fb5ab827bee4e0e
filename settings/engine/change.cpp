#include "settings/engine/change.hpp"

#include <fmt/format.h>

#include <array>

#include "core/json.hpp"

namespace airgap {
namespace {

// The names are part of the journal's format.
struct VerbName {
  Verb verb;
  std::string_view name, wording;
};
constexpr auto kVerbs = std::to_array<VerbName>({
    {Verb::ReloadSystemd, "reload-systemd", "reload systemd's configuration"},
    {Verb::Restart, "restart", "restart"},
    {Verb::RestartIfThere, "restart-if-there", "restart"},
    {Verb::Reload, "reload", "reload"},
    {Verb::Stop, "stop", "stop"},
    {Verb::RestartRuntime, "restart-runtime", "restart"},
    {Verb::StartMirror, "start-mirror", "start the mirror"},
    {Verb::RefreshApt, "refresh-apt", "refresh apt's lists of the mirror"},
    {Verb::InstallDebs, "install-debs", "install"},
    {Verb::BuildPythonRuntime, "build-runtime", "build the runtime in"},
    {Verb::RemovePythonRuntime, "remove-runtime", "remove the runtime in"},
    {Verb::BuildShare, "build-share", "link the shared files in"},
    {Verb::RemoveShare, "remove-share", "remove the shared files in"},
    {Verb::SetClock, "set-clock", "set the clock to the head's"},
    {Verb::IssueCertificate, "issue-certificate", "issue the certificate"},
    {Verb::RemoveCertificate, "remove-certificate", "remove the certificate"},
});
constexpr std::array<std::string_view, 3> kEntryKinds{"file", "symlink", "folder"};

[[noreturn]] void refuse_unknown(const Json& name) {
  throw Json::other_error::create(501, "unknown kind of change " + dump(name), &name);
}

const VerbName& entry_for(Verb verb) { return *std::ranges::find(kVerbs, verb, &VerbName::verb); }

std::string summary_of(const PathChange& change) {
  if (!change.after) return "remove " + change.path;
  switch (change.after->kind) {
    case Entry::Kind::Symlink:
      return fmt::format("link {} to {}", change.path, change.after->bytes);
    case Entry::Kind::Folder:
      return fmt::format("create {}/", change.path);
    default:
      return (change.before ? "edit " : "create ") + change.path;
  }
}

std::string summary_of(const KernelChange& change) {
  return fmt::format("set {} from {} to {}", change.key, change.before, change.after);
}

std::string summary_of(const ActionChange& change) {
  return std::string{trim(fmt::format("{} {}", entry_for(change.action.verb).wording,
                                      join(change.action.arguments, " ")))};
}

}  // namespace

void to_json(Json& json, const Entry& entry) {
  json = {{"kind", kEntryKinds.at(static_cast<std::size_t>(entry.kind))},
          {"mode", entry.mode},
          {"uid", entry.uid},
          {"gid", entry.gid}};
  // An operator's file may be in any encoding, and must come back byte for byte.
  if (is_utf8(entry.bytes)) {
    json["text"] = entry.bytes;
  } else {
    json["hex"] = to_hex(entry.bytes);
  }
}

void from_json(const Json& json, Entry& entry) {
  const auto* kind = std::ranges::find(kEntryKinds, json.at("kind").get<std::string>());
  const auto bytes = json.contains("hex") ? from_hex(json["hex"].get<std::string>())
                                          : json.at("text").get<std::string>();
  if (kind == kEntryKinds.end() || !bytes) refuse_unknown(json.at("kind"));
  entry = {static_cast<Entry::Kind>(kind - kEntryKinds.begin()), *bytes, json.at("mode"),
           json.at("uid"), json.at("gid")};
}

void to_json(Json& json, Verb verb) { json = entry_for(verb).name; }

void from_json(const Json& json, Verb& verb) {
  const auto* found = std::ranges::find(kVerbs, json.get<std::string>(), &VerbName::name);
  if (found == kVerbs.end()) refuse_unknown(json);
  verb = found->verb;
}

AIRGAP_JSON_FIELDS(PathChange, path, before, after)
AIRGAP_JSON_FIELDS(KernelChange, key, before, after)
AIRGAP_JSON_FIELDS(Action, verb, arguments)
AIRGAP_JSON_FIELDS(ActionChange, action, undo)

void to_json(Json& json, const Change& change) {
  constexpr std::array<std::string_view, 3> kKinds{"path", "kernel", "action"};
  std::visit([&](const auto& what) { json = what; }, change.what);
  json["kind"] = kKinds.at(change.what.index());
  json["setting"] = change.setting;
}

void from_json(const Json& json, Change& change) {
  json.at("setting").get_to(change.setting);
  const Json& kind = json.at("kind");
  if (kind == "path") {
    change.what = json.get<PathChange>();
  } else if (kind == "kernel") {
    change.what = json.get<KernelChange>();
  } else if (kind == "action") {
    change.what = json.get<ActionChange>();
  } else {
    refuse_unknown(kind);
  }
}

std::string summary_of(const Change& change) {
  return std::visit([](const auto& what) { return summary_of(what); }, change.what);
}

}  // namespace airgap
