#include "bundler/conda/channel.hpp"

#include <algorithm>

#include "bundler/access.hpp"
#include "bundler/archive.hpp"
#include "bundler/target.hpp"
#include "core/json.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

Json record_of(const Pin& pin) {
  Json record{{"name", pin.name},
              {"version", pin.version},
              {"sha256", pin.blob.digest},
              {"size", pin.blob.size_bytes},
              {"depends", pin.notes.list("depends")},
              {"constrains", pin.notes.list("constrains")}};
  for (const auto& [key, value] : pin.notes.texts) {
    if (key == "build_number" || key == "timestamp") {
      record[key] = parse_number(value).value_or(0);
    } else if (key != "channel" && !value.empty()) {
      record[key] = value;
    }
  }
  return record;
}

// From ".../site-packages/NAME-VERSION.dist-info/..." or the same with "-py3.10.egg-info".
std::optional<std::string> distribution_in(std::string_view line) {
  constexpr std::string_view kFolder = "site-packages/";
  const std::size_t at = line.find(kFolder);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + kFolder.size());
  line = line.substr(0, line.find_first_of("/\""));
  if (!line.ends_with(".dist-info") && !line.ends_with(".egg-info")) return {};
  const Strings parts = split(line.substr(0, line.rfind('.')), '-');
  if (parts.size() < 2 || !is_word(parts[1], ".+!") ||
      Version::at_start_of(parts[1]).numbers.empty())
    return {};
  return normalize_python_name(parts[0]) + "==" + parts[1];
}

}  // namespace

std::string conda_file_name(const Pin& pin) {
  return pin.url.empty() ? fs::path{pin.path}.filename().string() : file_name_in(pin.url);
}

std::string repodata_for(const std::vector<Pin>& pins, const std::string& channel,
                         const std::string& subdir) {
  Json repodata{{"info", {{"subdir", subdir}}},
                {"packages", Json::object()},
                {"packages.conda", Json::object()},
                {"repodata_version", 1}};
  const bool has_pip = std::ranges::find(pins, "pip", &Pin::name) != pins.end();
  for (const auto& pin : pins) {
    if (pin.notes.text("channel") != channel || pin.notes.text("subdir") != subdir) continue;
    const std::string file = conda_file_name(pin);
    Json record = record_of(pin);
    // Clients are meant to add this themselves, but conda 26.3 made environments without pip.
    if (pin.name == "python" && has_pip && !has(pin.notes.list("depends"), "pip"))
      record["depends"].push_back("pip");
    repodata[file.ends_with(".conda") ? "packages.conda" : "packages"][file] = record;
  }
  return dump(repodata) + "\n";
}

bool has_one_record_each(const std::vector<Pin>& pins) {
  std::map<std::string, Json> records;
  return std::ranges::all_of(pins, [&](const Pin& pin) {
    if (pin.kind != ArtifactKind::Conda) return true;
    const std::string place =
        join({pin.notes.text("channel"), pin.notes.text("subdir"), conda_file_name(pin)}, "/");
    const Json record = record_of(pin);
    return records.try_emplace(place, record).first->second == record;
  });
}

Strings distributions_in(const OpenBlob& package, std::string_view label) {
  Strings found;
  std::string pending;
  // Either list will do. Neither is parsed whole, as that of a large package is many megabytes.
  read_member(
      package, label,
      [](std::string_view name) { return name == "info/paths.json" || name == "info/files"; },
      [&](std::string_view bytes) {
        for (const char c : bytes) {
          if (c != '\n' && c != ',') {
            pending += c;
            continue;
          }
          if (const auto distribution = distribution_in(pending)) add_once(found, *distribution);
          pending.clear();
        }
      });
  if (const auto distribution = distribution_in(pending)) add_once(found, *distribution);
  return found;
}

}  // namespace airgap
