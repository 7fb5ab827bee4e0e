#include "settings/neighbours/rivals.hpp"

#include <fmt/format.h>

#include "core/url.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

using LineTest = std::function<bool(const ConfigLine&)>;

// Drop-in files are read in the order of their names.
bool is_read_after(const ConfigLine& line, const fs::path& ours) {
  return line.file.filename() > ours.filename();
}

class RivalSearch {
 public:
  explicit RivalSearch(const Tree& tree) : tree_(tree) {}

  void look(Subject subject, const std::vector<fs::path>& files, const LineTest& wins,
            bool is_certain = true) {
    for (const ConfigLine& line : config_lines(tree_, files)) {
      if (!line.is_ours() && wins(line)) found.push_back({subject, line, is_certain});
    }
  }

  // Searches the systemd or sysctl drop-ins that are read after ours.
  void look_after(Subject subject, const fs::path& ours, const LineTest& wins) {
    look(
        subject, drop_ins_of(tree_, ours.parent_path().lexically_relative("/etc")),
        [&](const ConfigLine& line) { return is_read_after(line, ours) && wins(line); },
        tree_.exists(ours));
  }

  // The last "KEY=VALUE" after ours, when its value `differs`.
  void look_for_key(Subject subject, const fs::path& ours, const std::string& key,
                    const std::function<bool(const std::string&)>& differs) {
    const std::size_t earlier = found.size();
    look_after(subject, ours, [&](const ConfigLine& line) {
      const std::string tight = replace_all(line.text, " ", "");
      if (!tight.starts_with(key + "=")) return false;
      const std::string value = tight.substr(key.size() + 1);
      // A later limit replaces an earlier one. Server lists add up, so their earlier lines count.
      if (parse_number(split(value, ':')[0]) || value == "infinity") found.resize(earlier);
      return differs(value);
    });
  }

  std::vector<fs::path> files(const Strings& patterns) const {
    std::vector<fs::path> paths;
    for (const auto& pattern : patterns)
      std::ranges::copy(paths_matching(tree_, pattern), std::back_inserter(paths));
    return paths;
  }

  Rivals found;

 private:
  const Tree& tree_;
};

auto is_lower_than(std::uint64_t limit) {
  return [limit](const std::string& values) {
    return std::ranges::any_of(split(values, ':'), [&](const auto& value) {
      return parse_number(value).value_or(limit) < limit;
    });
  };
}

void find_nofile_rivals(RivalSearch& search, std::uint64_t limit) {
  const auto is_lower = is_lower_than(limit);
  const auto lowers = [&](const ConfigLine& line, bool for_everyone) {
    const Strings words = words_of(line.text);
    return words.size() >= 4 && words[2] == "nofile" && is_lower(words[3]) &&
           has({"*", "root"}, words[0]) == for_everyone;
  };
  search.look(Subject::LoginLimit, search.files({"/etc/security/limits.d/*.conf"}),
              [&](const auto& l) { return is_read_after(l, kLimitsDropIn) && lowers(l, true); });
  // In pam_limits, a user's or a group's line overrides "*", whatever their order.
  search.look(
      Subject::LoginLimit,
      search.files({"/etc/security/limits.conf", "/etc/security/limits.d/*.conf"}),
      [&](const ConfigLine& line) { return lowers(line, false); }, false);
  for (const std::string manager : {"system", "user"}) {
    search.look_for_key(Subject::ServiceLimit,
                        "/etc/systemd/" + manager + ".conf.d/90-sky-airgap-limits.conf",
                        "DefaultLimitNOFILE", is_lower);
  }
  search.look(Subject::ServiceLimit, search.files({"/etc/systemd/system/service.d/*.conf"}),
              [&](const ConfigLine& line) {
                return line.text.starts_with("LimitNOFILE") &&
                       is_lower(split(line.text, '=').back());
              });
  for (const std::string unit :
       {kContainerdUnit, kK3sUnit, kK3sAgentUnit, kRke2ServerUnit, kRke2AgentUnit}) {
    search.look_for_key(Subject::RuntimeLimit,
                        "/etc/systemd/system/" + unit + ".d/90-sky-airgap-limits.conf",
                        "LimitNOFILE", is_lower);
  }
  search.look_for_key(Subject::KernelLimit, kSysctlDropIn, "fs.nr_open", is_lower);
}

void find_proxy_rivals(RivalSearch& search, const std::string& proxy) {
  const auto sets_another = [&](const ConfigLine& line) {
    const std::string text = lower(line.text);
    return contains(text, "no_proxy=") ||
           (contains(text, "_proxy=") && !contains(replace_all(line.text, "%%", "%"), proxy));
  };
  search.look_after(Subject::ServiceProxy, kServiceProxyDropIn, sets_another);
  // A shell reads all of these after /etc/environment.
  search.look(Subject::LoginProxy,
              search.files({"/etc/profile", "/etc/bash.bashrc", "/etc/profile.d/*.sh"}),
              sets_another, false);
  std::vector<fs::path> apt_files = search.files({"/etc/apt/apt.conf.d/*", "/etc/apt/apt.conf"});
  std::erase_if(apt_files, [](const fs::path& file) {
    return !has({"", ".conf"}, file.extension().native()) || file.native().ends_with('~');
  });
  search.look(Subject::AptProxy, apt_files, [&](const ConfigLine& line) {
    // Also within braces, where the scheme may stand on an earlier line.
    const std::string text = replace_all(lower(line.text), "{", " ");
    const bool is_general = std::ranges::any_of(words_of(text), [](const std::string& word) {
      return word == "proxy" || word.ends_with("http::proxy") || word.ends_with("https::proxy");
    });
    return is_read_after(line, kAptProxyDropIn) && is_general && contains(text, "\"") &&
           !contains(text, "ftp") && !contains(line.text, proxy);
  });
}

// These rivals are uncertain: only the runtime's final environment shows whether they do harm.
void find_runtime_proxy_rivals(const Facts& facts, const Wishes& wishes, Rivals& rivals) {
  const std::string unit = runtime_to_configure(facts, wishes);
  if (unit.empty()) return;
  for (const auto& variable : unit_variables(facts.tree, unit)) {
    const std::string name = lower(variable.name);
    if (variable.line.is_ours() || !name.ends_with("_proxy") || variable.value == wishes.proxy)
      continue;
    if (variable.from_environment_file || name.starts_with("containerd_") ||
        (variable.line.file.extension() == ".conf" &&
         is_read_after(variable.line, kRuntimeProxyDropInName))) {
      ConfigLine line = variable.line;
      line.text = variable.name + "=" + variable.value;
      rivals.push_back({Subject::RuntimeProxy, line, false});
    }
  }
}

const char* wish_behind(Subject subject) {
  if (subject <= Subject::KernelLimit) return "settings.nofile";
  if (subject == Subject::Inotify) return "settings.inotify";
  if (subject <= Subject::AptProxy) return "settings.proxy";
  if (subject == Subject::Hosts) return "settings.hosts";
  if (subject <= Subject::PodDns) return "settings.dns";
  return subject == Subject::Ntp ? "settings.ntp" : "the mirror";
}

}  // namespace

std::string Rival::text() const {
  return fmt::format("{} overrules {}: {}", line.place(), wish_behind(subject),
                     redact_credentials(line.text));
}

Rivals find_rivals(const Facts& facts, const Wishes& wishes) {
  RivalSearch search{facts.tree};
  const auto add = [&](const Rivals& more) {
    std::ranges::copy(more, back_inserter(search.found));
  };
  if (wishes.nofile) find_nofile_rivals(search, *wishes.nofile);
  for (const auto& [key, least] : inotify_limits_to_raise(facts.tree, wishes))
    search.look_for_key(Subject::Inotify, kInotifyDropIn, key, is_lower_than(least));
  if (wishes.proxy) find_runtime_proxy_rivals(facts, wishes, search.found);
  add(rancher_rivals(facts, wishes));
  if (auto option = kubelet_option(facts.tree, "--resolv-conf", "resolvConf");
      option && option->file != kubelet_config_of(facts.tree) && !wishes.dns.empty() &&
      runtime_to_configure(facts, wishes) == kContainerdUnit &&
      name_servers_in(facts.tree.text(option->text)) != pod_name_servers(facts, wishes)) {
    option->text = "the kubelet's resolver is " + option->text;
    add({{Subject::PodDns, *option}});
  }
  if (wishes.is_head) return search.found;

  if (wishes.proxy) find_proxy_rivals(search, *wishes.proxy);
  const auto empties = [](const std::string& value) { return value.empty(); };
  if (!wishes.dns.empty()) search.look_for_key(Subject::Dns, kResolvedDropIn, "DNS", empties);
  if (!wishes.ntp.empty()) search.look_for_key(Subject::Ntp, kTimesyncdDropIn, "NTP", empties);
  add(hosts_rivals(facts, wishes));
  add(python_client_rivals(facts, wishes));
  return search.found;
}

void note_rivals(const Facts& facts, const Wishes& wishes, Draft& draft) {
  for (const Rival& rival : find_rivals(facts, wishes)) draft.note(rival.text());
}

}  // namespace airgap
