#include "agent/setup/debs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "core/deb822.hpp"
#include "core/deb_ties.hpp"
#include "protocol/message.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/mirror/misses.hpp"

namespace airgap {
namespace {

void for_each_deb(const Content& content, const std::function<void(std::string_view)>& visit) {
  if (const auto& apt = content.manifest().apt) for_each_paragraph(apt->packages, visit);
}

Command unattended(Strings argv) {
  return {.argv = std::move(argv),
          .environment = {{"LC_ALL", "C"},
                          {"DEBIAN_FRONTEND", "noninteractive"},
                          {"APT_LISTCHANGES_FRONTEND", "none"},
                          {"NEEDRESTART_SUSPEND", "1"}},
          .longest_stall = kLongestStall};
}

std::string reasons_in(const Outcome& outcome) {
  const std::size_t unmet = std::min(outcome.out.find("The following packages have unmet"),
                                     outcome.out.find("The following packages will be REMOVED"));
  return std::string{trim((unmet == std::string::npos ? "" : outcome.out.substr(unmet)) +
                          last_lines(outcome.err, 12))};
}

void record_missing_debs(const Strings& names) {
  fs::create_directories(kStateDir);
  const Fd file = open_file(kMissLogPath, O_WRONLY | O_CREAT | O_APPEND);
  MissLog log{file.get()};
  for (const auto& name : names) log.record(classify_miss("/apt/" + name + "_tied.deb", "apt"));
}

void flush_file_system_of(const char* path) {
  check_errno(::syncfs(open_file(path, O_RDONLY).get()), "flush", path);
}

}  // namespace

BundledDebs::BundledDebs(const Content& content) : content_(content) {
  fs::create_directories(state_ / "lists/partial");
  fs::create_directories(state_ / "cache/archives/partial");
  fs::create_directories(state_ / "debs");
  std::string index;
  for_each_deb(content, [&](std::string_view deb) {
    const auto digest = Digest::parse(control_field(deb, "SHA256"));
    const fs::path link = state_ / "debs" / (digest.value_or(Digest{}).hex() + ".deb");
    if (!digest || fs::is_symlink(link)) return;
    fs::create_symlink(content.store().path_of(*digest), link);
    index += replace_all(std::string{deb}, "\nFilename: " + control_field(deb, "Filename"),
                         "\nFilename: ./" + link.filename().string()) +
             "\n";
  });
  write_file(state_ / "debs/Packages", index);
  // The bundler checked the signatures, and these hashes came over SSH with the manifest.
  write_file(state_ / "sources.list",
             fmt::format("deb [trusted=yes] file:{} ./\n", (state_ / "debs").string()));
  run_checked(apt_get({"update"}), Code::InstallFailed, "check that apt works on that machine");
}

Command BundledDebs::apt_get(const Strings& arguments) const {
  Command command = unattended({"apt-get", "-q"});
  for (const std::string& option : Strings{
           "Dir::Etc::SourceList=" + (state_ / "sources.list").string(),
           "Dir::Etc::SourceParts=/dev/null", "Dir::State::Lists=" + (state_ / "lists").string(),
           "Dir::Cache=" + (state_ / "cache").string(), "APT::Sandbox::User=root",
           "APT::Default-Release=", "DPkg::Lock::Timeout=300", "Dpkg::Options::=--force-confold"}) {
    command.argv.insert(command.argv.end(), {"-o", option});
  }
  // The hooks of `apt-get update` would tell other programs that the system's lists are fresh.
  const fs::path no_hooks = state_ / "no-hooks.conf";
  write_file(no_hooks, "#clear APT::Update;\n");
  command.argv.insert(command.argv.end(), {"-c", no_hooks});
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

Command BundledDebs::install_command(const char* mode, const Strings& names) const {
  Command command =
      apt_get({"install", mode, "--yes", "--no-install-recommends", "--no-remove", "--"});
  command.argv.insert(command.argv.end(), names.begin(), names.end());
  return command;
}

Strings BundledDebs::tied_and_stuck(const Strings& names) const {
  std::map<std::string, std::string> bundled;
  for_each_deb(content_, [&](std::string_view deb) {
    bundled[control_field(deb, "Package")] = control_field(deb, "Version");
  });
  // With removals allowed, apt shows what it would upgrade. If it still fails, assume any package.
  Command free_to_remove = install_command("--simulate", names);
  std::erase(free_to_remove.argv, "--no-remove");
  const Outcome trial = run(free_to_remove);
  const auto would_break = [&](const std::string& tie) {
    const Strings parts = split(tie, '=');
    return bundled.contains(parts[0]) && bundled[parts[0]] != parts[1] &&
           (!trial.ok() || contains(trial.out, "Inst " + parts[0] + " "));
  };
  Strings tied;
  for_each_paragraph(Tree{}.text("/var/lib/dpkg/status"), [&](std::string_view deb) {
    if (control_field(deb, "Status").ends_with(" installed") &&
        (!bundled.contains(control_field(deb, "Package")) ||
         contains(trial.out, "Remv " + control_field(deb, "Package") + " ")) &&
        std::ranges::any_of(exact_dependencies(control_field(deb, "Pre-Depends") + "," +
                                               control_field(deb, "Depends")),
                            would_break))
      add_once(tied, control_field(deb, "Package"));
  });
  return tied;
}

Strings BundledDebs::simulate(const Strings& names, bool records_misses) const {
  const Outcome outcome = run(install_command("--simulate", names));
  if (!outcome.ok()) {
    if (const Strings tied = tied_and_stuck(names); !tied.empty()) {
      if (records_misses) record_missing_debs(tied);
      throw Error{Code::InstallFailed,
                  fmt::format("installing {} upgrades packages to which these installed ones are "
                              "tied, and the bundle lacks them: {}",
                              join(names, ", "), join(tied, ", ")),
                  records_misses ? "run 'sky-airgap bundle --add-missing', which adds them"
                                 : "add them to bundle.apt, and run 'sky-airgap bundle' again"};
    }
    throw Error{Code::InstallFailed,
                fmt::format("apt cannot install {} from the bundle:\n{}", join(names, ", "),
                            reasons_in(outcome)),
                "add the packages that it names to bundle.apt, or remove those that conflict, and "
                "run 'sky-airgap bundle' again"};
  }
  Strings debs;
  for (const auto& line : lines_of(outcome.out)) {
    // Conf NAME (VERSION ORIGIN [ARCH]), also for a package that an earlier run only unpacked.
    const std::size_t version = line.find('(');
    if (line.starts_with("Conf ") && version != std::string::npos) {
      debs.push_back(words_of(line).at(1) + "=" + words_of(line.substr(version + 1)).at(0));
    }
  }
  return debs;
}

void BundledDebs::install(const Strings& names, const std::function<void()>& on_progress) const {
  const auto run_telling = [&](Command command) {
    command.on_progress = on_progress;
    return run(command);
  };
  // After a power cut, apt refuses to start until dpkg has finished what it began.
  run_telling(unattended({"dpkg", "--force-confold", "--configure", "--pending"}));
  const Outcome outcome = run_telling(install_command("--quiet", names));
  if (!outcome.ok()) {
    throw Error{
        Code::InstallFailed,
        fmt::format("apt failed to install {}:\n{}\n{}", join(names, ", "),
                    last_lines(outcome.out, 12), last_lines(outcome.err, 8)),
        "packages that it unpacked stay; run 'dpkg --configure -a' there, then set up again"};
  }
  // dpkg flushes what it unpacks, but not what the packages' scripts write.
  for (const char* folder : {"/etc", "/var/lib"}) flush_file_system_of(folder);
}

Strings absent_debs(const Strings& names, const Tree& tree) {
  Strings absent = names;
  if (absent.empty()) return absent;
  for_each_paragraph(tree.text("/var/lib/dpkg/status"), [&](std::string_view deb) {
    if (!control_field(deb, "Status").ends_with(" ok installed")) return;
    for (const auto& name :
         split(control_field(deb, "Package") + "," + control_field(deb, "Provides"), ','))
      std::erase(absent, trim(name.substr(0, name.find('('))));
  });
  return absent;
}

bool is_half_installed(const std::string& name, const Tree& tree) {
  return tree.exists("/var/lib/dpkg/info/" + name + ".list") && !absent_debs({name}, tree).empty();
}

bool are_installed_as_bundled(const Content& content, const Strings& names, const Tree& tree) {
  const auto key_of = [](std::string_view deb) {
    return control_field(deb, "Package") + "=" + control_field(deb, "Version") + " " +
           control_field(deb, "Architecture");
  };
  std::set<std::string> installed;
  std::error_code absent;
  bool settled = fs::is_empty(tree.locate("/var/lib/dpkg/updates"), absent);
  for_each_paragraph(tree.text("/var/lib/dpkg/status"), [&](std::string_view deb) {
    const std::string status = control_field(deb, "Status");
    if (status.ends_with(" ok installed")) {
      installed.insert(key_of(deb));
    } else if (!status.ends_with(" ok config-files") && !status.ends_with(" ok not-installed")) {
      settled = false;
    }
  });
  std::set<std::string> unmet{names.begin(), names.end()};
  for_each_deb(content, [&](std::string_view deb) {
    for (const std::string& name :
         {control_field(deb, "Package"),
          control_field(deb, "Package") + "=" + control_field(deb, "Version")}) {
      if (!has(names, name)) continue;
      settled &= installed.contains(key_of(deb));
      unmet.erase(name);
    }
  });
  return settled && unmet.empty();
}

std::uint64_t installed_size_bytes(const Content& content, const Strings& debs) {
  std::uint64_t total = 0;
  for_each_deb(content, [&](std::string_view deb) {
    if (has(debs, control_field(deb, "Package") + "=" + control_field(deb, "Version"))) {
      total += 1024 * parse_number(control_field(deb, "Installed-Size")).value_or(0);
    }
  });
  return total;
}

void refresh_apt_lists() {
  // apt keeps a newer index over an older one, and a rollback goes back to an older one.
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{"/var/lib/apt/lists", absent}) {
    const std::string name = entry.path().filename();
    if (name.starts_with("127.0.0.1:") && contains(name, "_apt_")) fs::remove(entry.path());
  }
  if (!fs::exists(kAptSourcesPath)) return;
  const Command update = unattended(
      {"apt-get", "-q", "update", "-o", std::string{"Dir::Etc::SourceList="} + kAptSourcesPath,
       "-o", "Dir::Etc::SourceParts=/dev/null", "-o", "APT::Get::List-Cleanup=false", "-o",
       "APT::Update::Error-Mode=any", "-o", "Dir::Cache::pkgcache=", "-o",
       "Dir::Cache::srcpkgcache=", "-o", "pkgCacheFile::Generate=false"});
  constexpr int kLockWaitS = 120;  // apt's daily timer may hold the lists' lock.
  for (int waited_s = 0;; ++waited_s) {
    const Outcome outcome = run(update);
    if (outcome.ok()) return flush_file_system_of("/var/lib/apt/lists");
    if (!contains(outcome.err, "Could not get lock") || waited_s == kLockWaitS) {
      throw Error{Code::InstallFailed, "apt cannot read the mirror:\n" + outcome.complaint(),
                  "check that machine's clock and its files in /etc/apt/apt.conf.d"};
    }
    std::this_thread::sleep_for(std::chrono::seconds{1});
  }
}

}  // namespace airgap
