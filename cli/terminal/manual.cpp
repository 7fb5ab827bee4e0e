#include "cli/terminal/manual.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/platform.hpp"

namespace airgap {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", " ");
}

std::string page_name(const std::string& path) { return replace_all(path, " ", "-"); }

std::string man_page(const CommandSheet& sheet, const CommandSheets& all) {
  std::string usage = sheet.commands.empty() ? "[OPTION...]" : "COMMAND";
  std::string options;
  for (const auto& option : sheet.options) {
    if (option.names.empty()) usage += " " + option.value;
    options += fmt::format(".TP\n.B {}\n{}\n",
                           roff(std::string{trim(join(option.names, ", ") + " " + option.value)}),
                           roff(option.meaning));
  }
  std::string page = fmt::format(
      ".TH {} 1 \"\" \"sky-airgap {}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n.B {}\n{}\n.SH "
      "EXAMPLE\n{}\n",
      upper(page_name(sheet.path)), program_version(), page_name(sheet.path), roff(sheet.summary),
      roff(sheet.path), usage, roff(sheet.example));
  if (!sheet.commands.empty()) page += ".SH COMMANDS\n";
  for (const auto& other : all) {
    if (other.commands.empty() && other.path.starts_with(sheet.path + " "))
      page +=
          fmt::format(".TP\n.BR {} (1)\n{}\n", roff(page_name(other.path)), roff(other.summary));
  }
  return page + ".SH OPTIONS\n" + options +
         ".SH EXIT STATUS\n0 done; 1 failed, or a fault was found; 2 bad usage or config.\n"
         ".SH SEE ALSO\nThe manual, in share/doc/sky\\-airgap.\n";
}

// Code for both shells: it follows the words typed so far, and sets `offers` and `is_leaf`.
std::string completion_cases(const CommandSheets& sheets) {
  Strings paths;
  std::string cases;
  for (const auto& sheet : sheets) {
    Strings offers = sheet.commands;
    for (const auto& option : sheet.options)
      offers.insert(offers.end(), option.names.begin(), option.names.end());
    paths.push_back("'" + sheet.path + "'");
    cases += fmt::format("    {}) offers='{}' is_leaf={} ;;\n", paths.back(), join(offers, " "),
                         sheet.commands.empty());
  }
  return fmt::format(
      "local line=sky-airgap word offers is_leaf\n"
      "for word in \"${{typed[@]}}\"; do\n    case \"$line $word\" in {}) line=\"$line $word\" ;; "
      "esac\ndone\n"
      "case $line in\n{}esac\n",
      join(paths, " | "), cases);
}

constexpr const char* kBashCompletion = R"sh(_sky_airgap() {{
local typed=("${{COMP_WORDS[@]:1:COMP_CWORD-1}}")
{}if [[ $2 == -* ]] || {{ ! $is_leaf && [[ $3 != -f && $3 != --file ]]; }}; then
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$2")
fi
}}
complete -o default -F _sky_airgap sky-airgap
)sh";

constexpr const char* kZshCompletion = R"sh(#compdef sky-airgap
local -a typed
typed=("${{(@)words[2,CURRENT-1]}}")
{}if [[ $PREFIX == -* ]] || {{ ! $is_leaf && [[ $words[CURRENT-1] != (-f|--file) ]] }}; then
    compadd -- ${{=offers}}
else
    _files
fi
)sh";

}  // namespace

void write_manual(const CommandSheets& sheets, const fs::path& share) {
  for (const auto& sheet : sheets)
    write_file(share / "man/man1" / (page_name(sheet.path) + ".1"), man_page(sheet, sheets));
  const std::string cases = completion_cases(sheets);
  write_file(share / "bash-completion/completions/sky-airgap",
             fmt::format(fmt::runtime(kBashCompletion), cases));
  write_file(share / "zsh/vendor-completions/_sky-airgap",
             fmt::format(fmt::runtime(kZshCompletion), cases));
}

}  // namespace airgap
