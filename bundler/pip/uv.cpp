#include "bundler/pip/uv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bundler/pip/folder_page.hpp"
#include "bundler/pip/parts.hpp"
#include "bundler/target.hpp"
#include "core/toml.hpp"
#include "core/version.hpp"

namespace airgap {
namespace {

// uv knows only some glibc versions, and a lower one is always safe.
std::string platform_of(const Target& target) {
  constexpr int kNewest = 40;
  const int glibc = Version::at_start_of(target.glibc).numbers.at(1);
  const int known = glibc >= 31 ? std::min(glibc, kNewest) : glibc >= 28 ? 28 : 17;
  return fmt::format("{}-manylinux_2_{}", target.arch, known);
}

std::string lines_for(const std::vector<PipRequirement>& requirements) {
  std::string text;
  for (const auto& requirement : requirements) text += requirement.text + "\n";
  return text;
}

PythonFile file_from(toml::node_view<const toml::node> table, const fs::path& folder) {
  PythonFile file{.location = table["url"].value_or<std::string>(""),
                  .digest = Digest::parse(table["hashes"]["sha256"].value_or<std::string>("")),
                  .size_bytes = table["size"].value<std::uint64_t>()};
  file.name = file_name_in(file.location);
  if (const auto path = table["path"].value<std::string>()) {
    file.location = folder / *path;
    file.name = fs::path{*path}.filename();
  }
  file.name = table["name"].value_or(file.name);
  return file;
}

// uv tells of a yanked version only in a warning.
std::optional<std::string> yank_reason(const PythonPackage& package, const Strings& warnings) {
  const std::string start = fmt::format("`{}=={}` is yanked", package.name, package.version);
  for (const auto& line : warnings) {
    if (!contains(line, start)) continue;
    const std::size_t first = line.find('"');
    return first == std::string::npos ? "" : line.substr(first + 1, line.rfind('"') - first - 1);
  }
  return {};
}

std::vector<PythonPackage> read_pylock(const fs::path& path, const std::string& warnings) {
  const toml::table document = toml::parse(read_file(path));
  Strings yanks = lines_of(warnings);
  std::erase_if(yanks, [](const std::string& line) { return !contains(line, "is yanked"); });
  std::vector<PythonPackage> packages;
  const toml::array* entries = document["packages"].as_array();
  for (std::size_t at = 0; entries != nullptr && at < entries->size(); ++at) {
    const toml::node_view<const toml::node> entry{entries->get(at)};
    if (entry["directory"]) continue;  // A source tree, which its pod builds.
    PythonPackage& package = packages.emplace_back();
    package.name = entry["name"].value_or<std::string>("");
    package.version = entry["version"].value_or<std::string>("");
    package.is_direct = static_cast<bool>(entry["archive"]);
    if (entry["vcs"]) {
      throw Error{Code::Unsupported,
                  fmt::format("a source tree needs {} from a git repository", package.name),
                  "list the other needs under bundle.pip and both repositories under bundle.git, "
                  "and end the task's line with '# sky-airgap: ignore'"};
    }
    package.yanked = yank_reason(package, yanks);
    for (std::size_t wheel = 0; entry["wheels"][wheel]; ++wheel) {
      package.wheels.push_back(file_from(entry["wheels"][wheel], path.parent_path()));
    }
    for (const char* key : {"sdist", "archive"}) {
      if (!entry[key]) continue;
      PythonFile file = file_from(entry[key], path.parent_path());
      if (file.name.ends_with(".whl")) {
        package.wheels.push_back(std::move(file));
      } else {
        package.sdist = std::move(file);
      }
    }
  }
  return packages;
}

std::string reason_in(const Outcome& outcome) {
  const std::size_t start = outcome.err.find("error: ");
  const Strings lines = lines_of(outcome.err.substr(start == std::string::npos ? 0 : start));
  constexpr std::size_t kMostLines = 30;
  if (lines.size() <= kMostLines) return join(lines, "\n");
  return lines[0] + "\n...\n" + last_lines(outcome.err, kMostLines);
}

// uv names a byte of the file that we made; the user needs a line of their own.
std::optional<Origin> unparsed_entry(const PipList& list, const std::string& reason) {
  constexpr std::string_view kMark = "at position ";
  const std::size_t mark = reason.find(kMark);
  if (mark == std::string::npos) return {};
  const std::vector<int> numbers = Version::at_start_of(reason.substr(mark + kMark.size())).numbers;
  std::size_t position = numbers.empty() ? 0 : static_cast<std::size_t>(numbers[0]);
  for (const auto& entry :
       contains(reason, "constraints.in") ? list.constraints : list.requirements) {
    if (position <= entry.text.size()) return entry.origin;
    position -= entry.text.size() + 1;
  }
  return {};
}

Error failure(const Outcome& outcome, const PipList& list) {
  const std::string reason = reason_in(outcome);
  WantedList names;
  for (const auto& entry : list.requirements) names.push_back({entry.name, entry.origin});
  if (const auto origin = unparsed_entry(list, reason)) {
    return {Code::Config,
            blame({{"", *origin}}, "this is not a valid requirement",
                  reason.substr(reason.find('\n') + 1)),
            "write it as pip takes it, such as NAME[EXTRA]>=1.2; python_version < '3.12'"};
  }
  if (contains(reason, "Too many open files")) {
    return {Code::ToolFailed, blame({}, "uv may not open a file for each package", reason),
            "raise the hard limit of 'ulimit -n', or write each entry as NAME==VERSION"};
  }
  if (contains(reason, "No solution found") || contains(reason, "is incompatible with") ||
      contains(reason, "conflicting URLs")) {
    return {Code::Unsolvable, blame(names, "the pip list has no solution for the target", reason),
            "check the names, loosen the versions, or add the index that has them"};
  }
  if (contains(reason, "Failed to build") || contains(reason, "build backend")) {
    return {
        Code::SdistRefused,
        blame(names, "a package has no wheel for the target, and its sdist does not build", reason),
        "choose a version that has a wheel (--only-binary NAME), or list a wheel of your own"};
  }
  if (contains(reason, "No interpreter found")) {
    return {Code::ToolMissing, "uv finds no Python on this machine",
            "install python3; any version will do, whatever the target's"};
  }
  if (contains(reason, "Failed to fetch") || contains(reason, "Failed to download")) {
    return {Code::DownloadFailed, blame({}, "uv cannot read an index", reason),
            "check the index's address and login, and this machine's network and proxy"};
  }
  return {Code::ToolFailed, blame(names, "uv failed", reason),
          "correct the pip list, or this machine's pip and uv configuration"};
}

}  // namespace

std::map<std::string, std::string> named_indexes_in(std::string_view configuration) try {
  const toml::table document = toml::parse(configuration);
  std::map<std::string, std::string> urls;
  for (std::size_t at = 0; const auto index = document["index"][at]; ++at) {
    urls[index["name"].value_or<std::string>("")] = index["url"].value_or<std::string>("");
  }
  return urls;
} catch (const toml::parse_error&) {
  return {};  // uv will name the fault better, if it comes to be run.
}

Uv::Uv(const Job& job, const Access& access, PipIndexes machine, std::string python)
    : job_(job), access_(access), machine_(std::move(machine)), python_(std::move(python)) {
  const Command configured = command({"pip", "compile", "-", "--offline", "--emit-index-url"});
  Command bare = configured;
  bare.argv.emplace_back("--no-config");
  bare.environment["UV_CONFIG_FILE"] = std::nullopt;
  for (const char* name : kUvIndexVariables) bare.environment[name] = std::nullopt;
  const std::string index = index_of(configured);
  if (machine_.primary.empty() || index != index_of(bare)) machine_.primary = index;
}

std::string Uv::index_of(Command command) const {
  command.argv.insert(command.argv.end(), {"--python-version", python_});
  const Outcome outcome = run(command);
  if (!outcome.ok()) throw failure(outcome, {});
  for (const auto& line : lines_of(outcome.out)) {
    if (line.starts_with("--index-url ")) return words_of(line).at(1);
  }
  return {};
}

Command Uv::command(const Strings& arguments) const {
  Command command{.argv = {job_.tool("uv")},
                  .environment = {{"UV_CACHE_DIR", fs::absolute(job_.options.cache_dir) / "uv"},
                                  {"UV_PYTHON_DOWNLOADS", "never"},
                                  {"UV_NO_WRAP", "1"},
                                  {"UV_NO_PROGRESS", "1"},
                                  {"TMPDIR", job_.scratch}},
                  .directory = job_.scratch};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  // The system's roots are those that our own downloads trust.
  command.argv.insert(command.argv.end(), {"--color", "never", "--system-certs"});
  for (const auto& host : access_.unverified_hosts) {
    command.argv.push_back("--allow-insecure-host=" + host);
  }
  // These would change the answer and leave no trace in the lock.
  for (const char* name : {"UV_PYTHON", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_EXCLUDE"}) {
    command.environment[name] = std::nullopt;
  }
  if (!access_.ca_file.empty()) command.environment["SSL_CERT_FILE"] = access_.ca_file;
  if (!access_.client_certificate.empty()) {
    command.environment["SSL_CLIENT_CERT"] = access_.client_certificate;
  }
  for (const auto& [scheme, proxy] : access_.proxies) {
    command.environment[upper(scheme) + "_PROXY"] = proxy;
  }
  return command;
}

// Through the environment, as a URL may hold a password and the arguments are there for all to see.
Command Uv::with_indexes(Command command, const PipIndexes& own) const {
  const auto extend = [&](const char* variable, Strings values, const Strings& more,
                          std::string_view separator) {
    if (const auto before = environment_value(variable)) values.push_back(*before);
    values.insert(values.end(), more.begin(), more.end());
    if (!values.empty()) command.environment[variable] = join(values, separator);
  };
  extend("UV_EXTRA_INDEX_URL", own.extra, machine_.extra, " ");
  extend("UV_FIND_LINKS", own.find_links, machine_.find_links, ",");
  if (own.none || (machine_.none && own.primary.empty())) {
    command.argv.emplace_back("--no-index");
  } else if (!own.primary.empty() || !machine_.primary.empty()) {
    command.environment["UV_INDEX_URL"] = std::nullopt;
    command.environment["UV_DEFAULT_INDEX"] = own.primary.empty() ? machine_.primary : own.primary;
  }
  return command;
}

std::string Uv::primary_index(const PipList& list) const {
  if (list.indexes.none) return {};
  return public_url(list.indexes.primary.empty() ? machine_.primary : list.indexes.primary);
}

std::vector<PythonPackage> Uv::resolve(PipList list, const std::vector<Pin>& preferred) const {
  int count = 0;
  for (std::string& place : list.indexes.find_links) {
    const auto folder = path_in_url(place);
    if (!folder || !fs::is_directory(*folder)) continue;
    const fs::path page = job_.scratch / fmt::format("folder{}.html", ++count);
    write_file(page, page_of_folder(*folder, list, job_.depot));
    place = url_of_path(fs::absolute(page));
  }
  auto packages =
      resolve_in_parts(list, [&](const PipList& part) { return compile(part, preferred); });
  return packages ? std::move(*packages) : compile(list, preferred);
}

std::vector<PythonPackage> Uv::compile(const PipList& list,
                                       const std::vector<Pin>& preferred) const {
  write_file(job_.scratch / "requirements.in", lines_for(list.requirements));
  write_file(job_.scratch / "constraints.in", lines_for(list.constraints));
  // uv prefers the versions that it finds in its output file.
  std::string earlier = "lock-version = '1.0'\ncreated-by = 'sky-airgap'\npackages = [\n";
  for (const auto& pin : preferred) {
    if (!is_word(pin.name, "-") || !is_word(pin.version, ".+!")) continue;
    earlier += fmt::format("{{ name = '{}', version = '{}' }},\n", pin.name, pin.version);
  }
  const fs::path output = job_.scratch / "pylock.toml";
  write_file(output, earlier + "]\n");

  Command uv = with_indexes(
      command({"pip", "compile", "requirements.in", "--constraints", "constraints.in", "--format",
               "pylock.toml", "--output-file", "pylock.toml", "--python-version", python_,
               "--python-platform", platform_of(job_.target)}),
      list.indexes);
  uv.argv.insert(uv.argv.end(), list.uv_options.begin(), list.uv_options.end());
  if (!list.excluded.empty()) {
    write_file(job_.scratch / "excluded.in", join(list.excluded, "\n"));
    uv.argv.insert(uv.argv.end(), {"--excludes", "excluded.in"});
  }
  if (job_.options.update) uv.argv.emplace_back("--refresh");
  const Outcome outcome = run(uv);
  if (!outcome.ok()) throw failure(outcome, list);
  return read_pylock(output, outcome.err);
}

fs::path Uv::build(const fs::path& sdist, const PipList& list) const {
  const fs::path folder = sdist.parent_path() / "built";
  Command build =
      with_indexes(command({"build", "--wheel", "--out-dir", folder, sdist}), list.indexes);
  if (run(command({"python", "find", major_minor(python_)})).ok()) {
    build.argv.insert(build.argv.end(), {"--python", major_minor(python_)});
  }
  build.environment["SOURCE_DATE_EPOCH"] = "315532800";  // The first day that a zip can hold.
  const Outcome outcome = run(build);
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{folder, absent}) {
    if (outcome.ok() && entry.path().extension() == ".whl") return entry.path();
  }
  throw Error{Code::SdistRefused, without_secrets(outcome.complaint()), ""};
}

}  // namespace airgap
