#include <fmt/format.h>

#include "core/error.hpp"
#include "settings/block.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"

namespace airgap {
namespace {

// "index-url" from "  Index_URL = ..."
std::string key_of(std::string_view line) {
  return replace_all(lower(trim(line.substr(0, line.find_first_of("=:")))), "_", "-");
}

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t"); }

// pip refuses a file that has a section or a key twice.
std::string with_pip_index(const std::string& text, const std::string& index) {
  std::size_t open_indent = std::string::npos;  // A value continues on lines indented further.
  const std::string theirs = set_aside(without_block(text), [&](std::string_view line) {
    if (trim(line).empty()) return false;
    if (open_indent != std::string::npos && indent_of(line) > open_indent) return true;
    open_indent = key_of(line) == "index-url" ? indent_of(line) : std::string::npos;
    return open_indent != std::string::npos;
  });
  const std::string body = fmt::format("index-url = {}\n", index);
  for (std::size_t at = next_section(theirs, 0); at != std::string::npos;) {
    const bool global = trim(std::string_view{theirs}.substr(at)).starts_with("[global]");
    const std::size_t feed = theirs.find('\n', at);
    at = feed == std::string::npos ? feed : next_section(theirs, feed + 1);
    if (global) return with_block(theirs, body, at);
  }
  // Outside the block, as the operator may add keys below it.
  return with_block(theirs + (theirs.empty() || theirs.ends_with('\n') ? "" : "\n") + "[global]\n",
                    body);
}

// Top-level keys must precede every table, and of two default indexes the first counts.
std::string with_uv_index(const std::string& text, const std::string& index, bool online) {
  const std::string theirs = set_aside(without_block(text), [&](std::string_view line) {
    const std::string key = key_of(line);
    if (key == "index") {
      throw Error{Code::SettingRefused, "the file lists its indexes as 'index = [...]'",
                  "write each as an [[index]] table, so that the mirror can be added"};
    }
    return key == "index-url" || (!online && key == "python-downloads");
  });
  return with_block(theirs,
                    fmt::format("{}[[index]]\nurl = \"{}\"\ndefault = true\n",
                                online ? "" : "python-downloads = \"never\"\n", index),
                    next_section(theirs, 0));
}

}  // namespace

void plan_python_clients(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer) return;
  if (!facts.offer->python_index) {
    for (const char* path : {"/etc/pip.conf", "/etc/uv/uv.toml"}) draft.edit(path, without_block);
    return;
  }
  const std::string index = mirror_url(wishes) + "/pypi/simple/";
  draft.edit("/etc/pip.conf", [&](const std::string& text) { return with_pip_index(text, index); });
  draft.edit("/etc/uv/uv.toml", [&](const std::string& text) {
    return with_uv_index(text, index, wishes.proxy.has_value());
  });
}

}  // namespace airgap
