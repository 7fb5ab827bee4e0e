#include "skypilot/head/installation.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>

#include "bundler/paths.hpp"
#include "core/json.hpp"
#include "core/process.hpp"
#include "skypilot/python_text.hpp"
#include "skypilot/shared_files.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"

namespace airgap {
namespace {

constexpr const char* kInstalledMark = "ready";
constexpr const char* kFormerProgram = ".before-sky-airgap";
constexpr const char* kDescribeInstallation = R"(
import importlib.util, json, site, sysconfig
find = importlib.util.find_spec
origin, user = find("sky").origin, site.getusersitepackages()
print(json.dumps({"origin": origin,
                  "site": user if origin.startswith(user) else sysconfig.get_path("purelib"),
                  "lacking": [name for name in ("kubernetes", "pip") if not find(name)]}))
)";

fs::path our_installations() {
  const fs::path data =
      environment_value("XDG_DATA_HOME").value_or(home_directory() / ".local/share");
  return fs::weakly_canonical(data / "sky-airgap/skypilot");
}

fs::path user_programs() { return home_directory() / ".local/bin"; }

std::optional<SkyInstallation> installation_of(const fs::path& python) {
  if (!fs::exists(python)) return {};
  const Outcome outcome = run({.argv = {python, "-c", kDescribeInstallation}, .directory = "/"});
  const Json found = Json::parse(last_lines(outcome.out, 1), nullptr, false);
  if (!outcome.ok() || !found.is_object()) return {};
  const fs::path origin = found.at("origin").get<std::string>();
  return SkyInstallation{python, origin.parent_path(), found.at("site").get<std::string>(),
                         assigned_string(read_file(origin), "__version__").value_or(""),
                         found.at("lacking").get<Strings>()};
}

// The script's own interpreter, or else, for a wrapper, the one beside it.
std::vector<fs::path> pythons_behind(const fs::path& program) {
  std::string first_line;
  std::getline(std::ifstream{program}, first_line);
  std::vector<fs::path> pythons;
  if (const Strings words = words_of(trim(first_line, "#!"));
      !words.empty() && contains(words[0], "python")) {
    pythons.emplace_back(words[0]);
  }
  pythons.push_back(fs::canonical(program).parent_path() / "python3");
  if (const auto python = find_on_path("python3")) pythons.push_back(*python);
  return pythons;
}

bool is_our_program(const fs::path& link) {
  return fs::is_symlink(link) && is_below(fs::read_symlink(link), our_installations());
}

// If the user has a program of this name, it is renamed and kept.
void link_program(const char* name, const fs::path& target, Progress& progress) {
  const fs::path link = user_programs() / name;
  fs::create_directories(link.parent_path());
  if (is_our_program(link)) fs::remove(link);
  if (fs::exists(fs::symlink_status(link))) {
    const fs::path former = link.string() + kFormerProgram;
    if (fs::exists(fs::symlink_status(former))) {
      throw Error{Code::Io,
                  fmt::format("both '{}' and '{}' are in the way", link.string(), former.string()),
                  "remove one of them, then run the same command again"};
    }
    fs::rename(link, former);
    progress.warn(fmt::format("your {} is now {}; 'sky-airgap sky setup --undo' puts it back",
                              link.string(), former.filename().string()));
  }
  fs::create_symlink(target, link);
}

}  // namespace

bool SkyInstallation::is_ours() const { return is_below(python, our_installations()); }

std::optional<SkyInstallation> find_skypilot() {
  const fs::path program = find_on_path("sky").value_or(user_programs() / "sky");
  if (!fs::exists(program)) return {};
  for (const auto& python : pythons_behind(program)) {
    if (auto found = installation_of(python)) return found;
  }
  return {};
}

std::vector<fs::path> restore_displaced_programs() {
  std::vector<fs::path> restored;
  for (const char* name : {"sky", "kubectl"}) {
    const fs::path link = user_programs() / name;
    const fs::path former = link.string() + kFormerProgram;
    if (!is_our_program(link) || !fs::exists(fs::symlink_status(former))) continue;
    fs::rename(former, link);
    restored.push_back(link);
  }
  return restored;
}

BundledSkyPilot::BundledSkyPilot(const BundleFile& bundle) : bundle_(bundle) {
  const std::string_view folder = kSkySharedFolder;
  for (const auto& file : bundle.manifest().shared) {
    if (file.path.starts_with(folder) && !contains(file.path, "..")) {
      files_[std::string{trim(file.path.substr(folder.size()), "/")}] = file.blob;
    }
  }
  if (files_.contains(kSkyVersionFile)) return;
  throw Error{
      Code::BundleIncomplete, fmt::format("'{}' has no SkyPilot", bundle.path().string()),
      "set bundle.skypilot to a version, then run 'sky-airgap bundle' and 'sky-airgap node setup'"};
}

std::string BundledSkyPilot::version() const {
  return std::string{trim(bundle_.checked_text(files_.at(kSkyVersionFile)))};
}

std::map<std::string, std::string> BundledSkyPilot::catalog() const {
  const std::string_view folder = kSkyCatalogFolder;
  std::map<std::string, std::string> catalog;
  for (const auto& [path, blob] : files_) {
    if (path.starts_with(folder)) catalog[path.substr(folder.size())] = bundle_.checked_text(blob);
  }
  return catalog;
}

fs::path BundledSkyPilot::folder() const {
  std::string lists;
  for (const auto& [path, blob] : files_) {
    if (path.ends_with(".txt")) lists += blob.digest.hex();
  }
  return our_installations() / Digest::of(lists).short_hex();
}

SkyInstallation BundledSkyPilot::install(Progress& progress) const {
  if (const std::string& arch = bundle_.manifest().target.arch; arch != this_arch()) {
    throw Error{
        Code::WrongTarget,
        fmt::format("the bundled SkyPilot is for {}, and this machine is {}", arch, this_arch()),
        fmt::format("install 'skypilot[kubernetes]=={}' here with pip, then run this again",
                    version())};
  }
  const fs::path home = folder();
  if (!fs::exists(home / kInstalledMark)) {
    bundle_.verify(progress);  // The mirror below does not check what it serves.
    fs::remove_all(home);
    fs::create_directories(home);
    const TempDir lists{home};
    for (const auto& [name, blob] : files_) {
      if (contains(name, "/")) continue;
      const Fd file = open_file(lists / name, O_WRONLY | O_CREAT);
      bundle_.read_checked(
          blob, [&](std::string_view bytes) { write_all(file.get(), bytes, home.native()); });
    }
    const MirrorServer mirror{bundle_.manifest(), bundle_};
    run_checked({.argv = {"bash", lists / kSkyInstallFile, home / "conda", home / "runtime"},
                 .environment = {{"SKY_AIRGAP_MIRROR", mirror.url()}}},
                Code::InstallFailed,
                "check that this machine is as new as the bundle's target, and has 2 GiB free");
    write_atomically(home / kInstalledMark, "");
  }
  const auto installed = installation_of(home / "runtime/bin/python3");
  if (!installed) {
    throw Error{Code::InstallFailed,
                fmt::format("the SkyPilot in '{}' does not start", home.string()),
                "remove that folder, then run the same command again"};
  }
  link_program("sky", home / "runtime/bin/sky", progress);
  const auto kubectl = find_on_path("kubectl");
  if (!kubectl || is_below(fs::canonical(*kubectl), our_installations()))
    link_program("kubectl", home / "conda/bin/kubectl", progress);
  return *installed;
}

std::map<std::string, std::string> BundledSkyPilot::build_tools() const {
  std::map<std::string, std::string> wheels;
  for (const auto& route : bundle_.manifest().routes) {
    const std::string file = fs::path{route.path}.filename();
    if (route.path.starts_with("/pypi/files/") && file.ends_with(".whl") &&
        has({"packaging", "setuptools", "wheel"}, split(file, '-')[0])) {
      wheels[file] = bundle_.checked_text(route.blob);
    }
  }
  return wheels;
}

}  // namespace airgap
