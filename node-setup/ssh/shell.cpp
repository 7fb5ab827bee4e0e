#include "node-setup/ssh/shell.hpp"

#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "core/proxy_settings.hpp"

namespace airgap {
namespace {

constexpr std::string_view kSudoPrompt = "@sudo-asks";

}  // namespace

LoginShell::Facts LoginShell::run(std::string_view script) {
  // Sent as one line, so that the shell has read all of it before another program reads stdin.
  std::string variables;
  for (const char* name : kLoginVariables) variables += fmt::format("${{{0}:+{0}=${0}}}|", name);
  link_.messages().send_bytes(
      fmt::format("echo {0}$({1}); echo {0}$SSH_CONNECTION .; echo \"{0}{2}\"; {3}\n", kMark,
                  kPrintLimits, variables, script));
  const auto limits = next_marked();
  const Strings connection = words_of(next_marked().value_or(""));
  const Strings assignments = split(next_marked().value_or(""), '|');
  if (!limits) {
    throw Error{Code::LoginRefused,
                fmt::format("{} may log in, but gets no shell: {}", user_, link_.complaint()),
                "use a user whose login shell runs commands"};
  }
  return {{user_, FileLimit::parse(*limits), variables_in(assignments)},
          connection.size() > 2 ? connection[2] : ""};
}

LoginShell::Facts LoginShell::run_as_root(std::string_view script) {
  // A prompt that gets no answer counts as a failed login, so sudo may ask only if we can answer.
  const bool may_prompt = access_.may_get(Secret::SudoPassword);
  const Facts facts = run(fmt::format(
      R"sh(s='{}'; [ "$(id -u)" != 0 ] || exec sh -c "$s"; LC_ALL=C exec sudo {} sh -c "$s")sh",
      script, may_prompt ? fmt::format("-S -p {}", kSudoPrompt) : "-n"));
  may_prompt_ = may_prompt;
  return facts;
}

std::optional<std::string> LoginShell::next_marked() {
  constexpr int kMaxNoiseLines = 10000;
  for (int noise = 0; noise < kMaxNoiseLines; ++noise) {
    if (may_prompt_) answer_sudo();
    const auto line = link_.messages().receive_line();
    if (!line) break;
    const std::size_t at = line->find(kMark);
    if (at == std::string::npos) continue;
    may_prompt_ = false;
    return line->substr(at + kMark.size());
  }
  return {};
}

// Runs until there is output. Sends the password only at our own sudo prompt, and only once.
void LoginShell::answer_sudo() {
  using namespace std::chrono_literals;
  auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!link_.messages().wait_for_input(50ms)) {
    throw_if_interrupted();
    const std::string said = link_.complaint();
    const std::size_t first = said.find(kSudoPrompt);
    if (first != said.rfind(kSudoPrompt)) {
      throw Error{Code::SudoRefused, fmt::format("sudo refused the password of {}", user_),
                  "run the same command with the right one"};
    }
    if (first != std::string::npos && !std::exchange(gave_password_, true)) {
      const auto password = access_.secret(Secret::SudoPassword, user_);
      if (!password || contains(*password, "\n")) {
        throw Error{Code::SudoRefused, fmt::format("sudo wants the password of {}", user_),
                    "give it, on one line"};
      }
      link_.messages().send_bytes(*password + "\n");
      deadline = std::chrono::steady_clock::now() + 30s;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error{
          Code::SudoRefused, "sudo waits for something other than a password: " + said,
          fmt::format("add '{} ALL=(ALL) NOPASSWD: ALL' to sudoers there, or log in as root",
                      user_)};
    }
  }
}

void LoginShell::refuse() {
  const std::string said = replace_all(link_.complaint(), kSudoPrompt, "");
  if (!contains(said, "sudo") && !contains(said, "not allowed to execute")) {
    throw Error{Code::AgentFailed, "cannot start the agent: " + said,
                "make sure that /tmp has a few MiB free and allows programs to run"};
  }
  std::string remedy =
      fmt::format("log in as root, or add '{} ALL=(ALL) NOPASSWD: ALL' to sudoers there", user_);
  // The first wording is sudo's, the second sudo-rs's.
  if (contains(said, "password is required") || contains(said, "authentication is required")) {
    remedy += fmt::format("; sudo's password is asked on a terminal, or read from {}",
                          variable_of(Secret::SudoPassword));
  } else if (contains(said, "tty")) {
    remedy = fmt::format("add 'Defaults:{} !requiretty' to sudoers there", user_);
  }
  throw Error{Code::SudoRefused, fmt::format("{} cannot become root: {}", user_, said), remedy};
}

}  // namespace airgap
