// Lines of the operator's that would win over our drop-in files. They are named, and left.
#include <fmt/format.h>

#include "core/url.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

struct RivalLine {
  std::string place, text;
  bool is_read_later = false;
};

// Drop-in files are read in the order of their names.
std::vector<RivalLine> lines_beside(const Tree& tree, const fs::path& ours,
                                    const Strings& more_files = {}) {
  std::set<fs::path> files{more_files.begin(), more_files.end()};
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator{tree.locate(ours.parent_path()), absent}) {
    const fs::path name = entry.path().filename();
    if (has({".conf", ours.extension()}, name.extension().native()) &&
        !contains(name.native(), "sky-airgap") && !name.native().ends_with('~'))
      files.insert(ours.parent_path() / name);
  }
  std::vector<RivalLine> lines;
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(tree.locate(file), absent)) continue;  // Masked with /dev/null.
    const bool later = file.parent_path() == ours.parent_path() && file > ours;
    int number = 0;
    for (const auto& line : lines_of(tree.text(file))) {
      const std::string text{trim(line)};
      ++number;
      if (text.empty() || text.starts_with('#') || text.starts_with(';') || text.starts_with("//"))
        continue;
      lines.push_back({fmt::format("{}:{}", file.string(), number), text, later});
    }
  }
  return lines;
}

class RivalSearch {
 public:
  RivalSearch(const Tree& tree, Draft& draft) : tree_(tree), draft_(draft) {}

  void look(const char* setting, const fs::path& ours,
            const std::function<bool(const RivalLine&)>& wins,
            const Strings& more_files = {}) const {
    for (const RivalLine& line : lines_beside(tree_, ours, more_files)) {
      if (!wins(line)) continue;
      draft_.note(fmt::format("{} overrules settings.{}: {}", line.place, setting,
                              redact_credentials(line.text)));
    }
  }

  // A later "KEY=VALUE" with a value that `differs`.
  void look_for_key(const char* setting, const fs::path& ours, const std::string& key,
                    const std::function<bool(const std::string&)>& differs) const {
    look(setting, ours, [&](const RivalLine& line) {
      const std::string tight = replace_all(line.text, " ", "");
      return line.is_read_later && tight.starts_with(key + "=") &&
             differs(tight.substr(key.size() + 1));
    });
  }

 private:
  const Tree& tree_;
  Draft& draft_;
};

void find_nofile_rivals(const RivalSearch& search, std::uint64_t limit) {
  const auto is_lower = [&](const std::string& values) {
    return std::ranges::any_of(split(values, ':'), [&](const auto& value) {
      return parse_number(value).value_or(limit) < limit;
    });
  };
  // pam_limits puts a user's or a group's line above "*", wherever it stands.
  search.look("nofile", kLimitsDropIn,
              [&](const RivalLine& line) {
                const Strings words = words_of(line.text);
                return words.size() >= 4 && words[2] == "nofile" && is_lower(words[3]) &&
                       (line.is_read_later || !has({"*", "root"}, words[0]));
              },
              {"/etc/security/limits.conf"});
  for (const std::string manager : {"system", "user"}) {
    search.look_for_key("nofile", "/etc/systemd/" + manager + ".conf.d/90-sky-airgap-limits.conf",
                        "DefaultLimitNOFILE", is_lower);
  }
  for (const std::string unit : {kContainerdUnit, kK3sUnit, kK3sAgentUnit}) {
    search.look_for_key("nofile", "/etc/systemd/system/" + unit + ".d/90-sky-airgap-limits.conf",
                        "LimitNOFILE", is_lower);
  }
  search.look_for_key("nofile", kSysctlDropIn, "fs.nr_open", is_lower);
}

void find_proxy_rivals(const RivalSearch& search, const std::string& proxy) {
  const auto sets_another = [&](const RivalLine& line) {
    const std::string text = lower(line.text);
    return contains(text, "no_proxy=") ||
           (contains(text, "_proxy=") && !contains(line.text, proxy));
  };
  const auto later_sets_another = [&](const RivalLine& line) {
    return line.is_read_later && sets_another(line);
  };
  search.look("proxy", kServiceProxyDropIn, later_sets_another);
  search.look("proxy", "/etc/systemd/system/containerd.service.d/90-sky-airgap-proxy.conf",
              later_sets_another);
  // A shell reads all of these after /etc/environment.
  search.look("proxy", "/etc/profile.d/sky-airgap.sh", sets_another,
              {"/etc/profile", "/etc/bash.bashrc"});
  search.look("proxy", kAptProxyDropIn,
              [&](const RivalLine& line) {
                return (line.is_read_later || line.place.starts_with("/etc/apt/apt.conf:")) &&
                       has({"acquire::http::proxy", "acquire::https::proxy"},
                           lower(words_of(line.text).at(0))) &&
                       !contains(line.text, proxy);
              },
              {"/etc/apt/apt.conf"});
}

}  // namespace

void note_rivals(const Facts& facts, const Wishes& wishes, Draft& draft) {
  const RivalSearch search{facts.tree, draft};
  if (wishes.nofile) find_nofile_rivals(search, *wishes.nofile);
  if (wishes.is_head) return;
  if (wishes.proxy) find_proxy_rivals(search, *wishes.proxy);
  // A list of servers only grows, unless a line empties it.
  const auto empties = [](const std::string& value) { return value.empty(); };
  if (!wishes.dns.empty()) search.look_for_key("dns", kResolvedDropIn, "DNS", empties);
  if (!wishes.ntp.empty()) search.look_for_key("ntp", kTimesyncdDropIn, "NTP", empties);
}

}  // namespace airgap
