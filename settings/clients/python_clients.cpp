#include <fmt/format.h>

#include "core/error.hpp"
#include "core/proxy_settings.hpp"
#include "settings/engine/block.hpp"
#include "settings/neighbours/rivals.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

constexpr const char* kPipConf = "/etc/pip.conf";
// pip reads this file before ours, but a command's section in it still overrides our [global].
constexpr const char* kXdgPipConf = "/etc/xdg/pip/pip.conf";
constexpr const char* kUvToml = "/etc/uv/uv.toml";

// "index-url" from "  Index_URL = ..."
std::string key_of(std::string_view line) {
  return replace_all(lower(trim(line.substr(0, line.find_first_of("=:")))), "_", "-");
}

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t"); }

std::string value_of(std::string_view line) {
  const std::string rest{line.substr(std::min(line.find_first_of("=:"), line.size() - 1) + 1)};
  return std::string{trim(rest.substr(0, rest.find(" #")), " \t\r\"'")};
}

bool turns_on(std::string_view line) {
  return has({"1", "true", "yes", "on", "y", "t"}, lower(value_of(line)));
}

bool hides_the_mirror(std::string_view line) {
  const std::string key = key_of(line);
  return key == "index-url" || ((key == "no-index" || key == "offline") && turns_on(line));
}

std::string without_their_pip_index(const std::string& text) {
  std::size_t open_indent = std::string::npos;  // A value continues on lines indented further.
  return set_aside(without_block(text), [&](std::string_view line) {
    if (trim(line).empty()) return false;
    if (open_indent != std::string::npos && indent_of(line) > open_indent) return true;
    open_indent = hides_the_mirror(line) ? indent_of(line) : std::string::npos;
    return open_indent != std::string::npos;
  });
}

// pip refuses a file that has a section or a key twice.
std::string with_pip_index(const std::string& text, const std::string& index) {
  const std::string theirs = without_their_pip_index(text);
  const std::string body = fmt::format("index-url = {}\n", index);
  for (std::size_t at = next_section(theirs, 0); at != std::string::npos;) {
    const bool global = trim(std::string_view{theirs}.substr(at)).starts_with("[global]");
    const std::size_t feed = theirs.find('\n', at);
    at = feed == std::string::npos ? feed : next_section(theirs, feed + 1);
    if (global) return with_block(theirs, body, at);
  }
  // [global] goes outside our block, as the operator may add keys below it.
  return with_block(theirs + (theirs.empty() || theirs.ends_with('\n') ? "" : "\n") + "[global]\n",
                    body);
}

// Top-level keys must precede every table, and of two default indexes the first counts.
std::string with_uv_index(const std::string& text, const Wishes& wishes) {
  const bool online = wishes.proxy.has_value();
  bool has_other_index = false;
  const std::string theirs = set_aside(without_block(text), [&](std::string_view line) {
    const std::string key = key_of(line);
    if (key == "index") {
      throw Error{Code::SettingRefused, "the file lists its indexes as 'index = [...]'",
                  "write each as an [[index]] table, so that the mirror can be added"};
    }
    has_other_index |= key == "extra-index-url" || key.starts_with("[[index]]") ||
                       key.starts_with("[[pip.index]]");
    return hides_the_mirror(line) || (!online && key == "python-downloads");
  });
  std::string body = online ? "" : "python-downloads = \"never\"\n";
  // uv asks the default index last, and gives up at the first that does not answer. So what the
  // bundle has comes first, then the site's indexes, then the mirror, which redirects upstream.
  if (has_other_index)
    body += fmt::format("[[index]]\nurl = \"{}/pypi/bundled/\"\n", mirror_url(wishes));
  body += fmt::format("[[index]]\nurl = \"{}\"\ndefault = true\n", python_index_url(wishes));
  return with_block(theirs, body, next_section(theirs, 0));
}

}  // namespace

void plan_python_clients(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer) return;
  if (!facts.offer->python_index) {
    for (const char* path : {kPipConf, kXdgPipConf, kUvToml}) draft.edit(path, without_block);
    return;
  }
  draft.edit(kPipConf, [&](const std::string& text) {
    return with_pip_index(text, python_index_url(wishes));
  });
  draft.edit(kXdgPipConf, without_their_pip_index);
  draft.edit(kUvToml, [&](const std::string& text) { return with_uv_index(text, wishes); });
}

Rivals python_client_rivals(const Facts& facts, const Wishes& wishes) {
  if (!facts.offer || !facts.offer->python_index) return {};
  Rivals rivals;
  // A variable with `prefix` affects every user; a file in a home folder affects only that user.
  const auto look = [&](Subject subject, const fs::path& file, const std::string& prefix) {
    for (const ConfigLine& line : config_lines(facts.tree, {file})) {
      const std::string text =
          replace_all(replace_all(line.text, "export ", ""), "UV_DEFAULT_INDEX", "UV_INDEX_URL");
      if (text.starts_with(prefix) && hides_the_mirror(text.substr(prefix.size())) &&
          !contains(text, mirror_url(wishes))) {
        rivals.push_back({subject, line, !prefix.empty()});
      }
    }
  };
  look(Subject::Pip, "/etc/environment", "PIP_");
  look(Subject::Uv, "/etc/environment", "UV_");
  // Neither client exempts loopback from a proxy by itself.
  const auto variables = variables_in(lines_of(facts.tree.text("/etc/environment")));
  const bool is_proxied = !wishes.proxy && proxy_settings_in(variables).swallows("127.0.0.1");
  for (ConfigLine line : config_lines(facts.tree, {"/etc/environment", kXdgPipConf, kPipConf})) {
    const std::string key = key_of(replace_all(line.text, "export ", ""));
    if (key == "http-proxy" && is_proxied) {
      line.text += ", with no 127.0.0.1 in no_proxy";
      rivals.push_back({Subject::Pip, line});
    } else if (key == "proxy" && !value_of(line.text).empty()) {
      rivals.push_back({Subject::Pip, line});
    }
  }
  // uv reads only the first system file that it finds, and ours comes after this one.
  if (facts.tree.exists("/etc/xdg/uv/uv.toml"))
    rivals.push_back({Subject::Uv, {"/etc/xdg/uv/uv.toml", 1, "uv reads it in place of ours"}});
  for (const ConfigLine& line : config_lines(facts.tree, {kUvToml})) {
    if (key_of(line.text) == "index-strategy" && value_of(line.text) != "first-index")
      rivals.push_back({Subject::Uv, line, false});  // uv then fails on any index that is dead.
  }
  if (const fs::path home = wishes.login_home; !home.empty()) {
    look(Subject::Pip, home / ".pip/pip.conf", "");
    look(Subject::Pip, home / ".config/pip/pip.conf", "");
    look(Subject::Uv, home / ".config/uv/uv.toml", "");
  }
  return rivals;
}

}  // namespace airgap
