#include "bundler/apt/apt_get.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "bundler/apt/keyring.hpp"

namespace airgap {
namespace {

constexpr std::string_view kSuiteFolder = "/suite-";

// apt's output without its progress messages.
std::string apt_reason_in(const Outcome& outcome) {
  const std::size_t start = outcome.out.find("The following packages have unmet");
  return (start == std::string::npos ? "" : outcome.out.substr(start)) + outcome.err;
}

}  // namespace

AptGet::AptGet(const Job& job, Supply& supply, const MachineApt& machine,
               const std::vector<PinnedSuite>& suites, const AptState& state)
    : suites_(suites), root_(job.scratch) {
  for (const char* folder : {"etc/apt/apt.conf.d", "etc/apt/preferences.d",
                             "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"}) {
    fs::create_directories(root_ / folder);
  }
  write_file(root_ / "status", state.status);
  write_file(root_ / "etc/apt/preferences", state.preferences);
  std::string sources;
  for (std::size_t at = 0; at < suites.size(); ++at) sources += stage(at, supply) + "\n";
  write_file(root_ / "etc/apt/sources.list.d/pinned.sources", sources);

  // With Dir moved before apt reads anything else, none of the machine's hooks and pins are seen.
  const passwd* user = ::getpwuid(::geteuid());
  std::string settings = fmt::format(
      "Dir \"{0}/\";\nDir::State::status \"{0}/status\";\n"
      "APT::Architecture \"{1}\";\nAPT::Architectures {{ \"{1}\"; }};\n"
      "APT::Sandbox::User \"{2}\";\nAcquire::Languages \"none\";\nAcquire::By-Hash \"no\";\n"
      "APT::Install-Recommends \"false\";\nAPT::Get::Always-Include-Phased-Updates \"true\";\n"
      "APT::Cmd::Pattern-Only \"true\";\n",
      root_.path().string(), debian_architecture(job.target),
      user != nullptr ? user->pw_name : "root");
  for (const char* name : {"Acquire::Check-Valid-Until", "Acquire::Check-Date"}) {
    const std::string value = machine.setting(name);
    if (!value.empty()) settings += fmt::format("{} \"{}\";\n", name, value);
  }
  write_file(root_ / "apt.conf", settings);

  complaints_ = run_apt({"update"}).err;
  accepted_ = percent_decode(run_apt({"indextargets", "--format", "$(REPO_URI)"}).out);
}

std::string AptGet::uri_of(std::size_t suite) const {
  return fmt::format("{}{}{}", root_.path().string(), kSuiteFolder, suite);
}

// Returns the suite's paragraph for a sources file.
std::string AptGet::stage(std::size_t index, Supply& supply) const {
  const PinnedSuite& pinned = suites_[index];
  for (const auto& pin : pinned.pins) {
    const std::string path = pinned.path_of(pin);
    if (!path.empty()) supply.copy_to(pin, fs::path{uri_of(index)} / path);
  }
  std::string text = fmt::format("Types: deb\nURIs: copy:{}\nSuites: {}\n",
                                 percent_encode_path(uri_of(index)), pinned.suite.suite);
  if (!pinned.suite.components.empty()) {
    text += "Components: " + join(pinned.suite.components, " ") + "\n";
  }
  if (!pinned.check_valid_until) text += "Check-Valid-Until: no\n";
  const Pin* keyring = pinned.keyring();
  if (keyring == nullptr) return text + "Trusted: yes\n";
  // The keys go inline, as apt would split a keyring's path at a space or a comma.
  text += "Signed-By:\n";
  for (const auto& line : lines_of(armored_keys(supply.read(*keyring)))) {
    text += " " + (line.empty() ? "." : line) + "\n";
  }
  return text;
}

Outcome AptGet::run_apt(const Strings& arguments) const {
  Command command{
      .argv = {"apt-get", "-q"},
      .environment = {
          {"APT_CONFIG", root_ / "apt.conf"}, {"TMPDIR", root_.path()}, {"LC_ALL", "C"}}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return run(command);
}

std::optional<std::string> AptGet::refusal_of(std::size_t suite) const {
  Strings lines;
  const std::string uri = uri_of(suite);
  bool failed = !contains(accepted_, uri + "/");
  for (const auto& line : lines_of(percent_decode(complaints_))) {
    if (!contains(line, uri + "/") && !contains(line, uri + " ")) continue;
    failed = failed || line.starts_with("E:");
    lines.push_back(replace_all(line, "copy:" + uri, suites_[suite].location));
  }
  // A suite with no packages leaves no list, and no complaint either.
  if (!failed || (lines.empty() && !accepted_.empty())) return {};
  return lines.empty() ? complaints_ : join(lines, "\n");
}

std::vector<AptGet::Deb> AptGet::closure(const WantedList& packages, Recommends recommends) const {
  Strings arguments{"install", "--print-uris", "--yes", "--"};
  if (recommends == Recommends::Yes) arguments.insert(arguments.begin(), "--install-recommends");
  WantedList names;
  for (const auto& package : packages) {
    arguments.push_back(package.text);
    names.push_back({package.text.substr(0, package.text.find_first_of("=/:")), package.origin});
  }
  const Outcome outcome = run_apt(arguments);
  if (!outcome.ok()) {
    throw Error{Code::Unsolvable,
                blame(names, "the apt list has no solution for the target", apt_reason_in(outcome)),
                "check the names, or add the repository that has them to target.apt_sources"};
  }
  std::vector<Deb> debs;
  for (const auto& line : lines_of(outcome.out)) {
    if (!line.starts_with("'copy:")) continue;
    const std::string uri = percent_decode(line.substr(0, line.rfind("' ")));
    for (std::size_t suite = 0; suite < suites_.size(); ++suite) {
      const std::string prefix = "'copy:" + uri_of(suite) + "/";
      if (uri.starts_with(prefix)) {
        debs.push_back({suite, fs::path{uri.substr(prefix.size())}.lexically_normal()});
      }
    }
  }
  return debs;
}

}  // namespace airgap
