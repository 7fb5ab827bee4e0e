#include "node-setup/agent_start.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/platform.hpp"
#include "core/process.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// Whatever a login prints before this word is not ours.
constexpr std::string_view kMark = "@sky-airgap ";

// Run as root. It holds no single quote and none of the user's text.
constexpr const char* kStartScript =
    R"sh(a={installed}; )sh"
    R"sh(if [ -x $a ] && [ "$(sha256sum <$a)" = "{hash}  -" ]; then echo {mark}ready; exec $a session; fi; )sh"
    R"sh(for p in /tmp /run /var/tmp /var/lib; do d=$(mktemp -d $p/sky-airgap-XXXXXX) || continue; )sh"
    R"sh(: >$d/agent; chmod 700 $d/agent; [ -x $d/agent ] && break; rm -r $d; d=; done; )sh"
    R"sh([ -n "$d" ] || {{ echo no temporary folder allows programs to run >&2; exit 1; }}; )sh"
    R"sh(trap "rm -rf $d" EXIT; z=cat; gzip -V >/dev/null 2>&1 && z="gzip -d"; )sh"
    R"sh(echo {mark}upload $(uname -m) $z; read n; )sh"
    R"sh(head -c $n | $z >$d/agent && [ "$(sha256sum <$d/agent)" = "{hash}  -" ] || exit 1; )sh"
    R"sh(exec 3<$d/agent; rm -r $d; echo {mark}ready; exec /proc/self/fd/3 session)sh";

class LocalProgram : public RemoteProgram {
 public:
  explicit LocalProgram(const Command& command)
      : child_(command), pipes_(child_.out.get(), child_.in.get()) {}
  LocalProgram(const LocalProgram&) = delete;
  LocalProgram& operator=(const LocalProgram&) = delete;
  // The agent ends at the end of its input, once what it has begun is finished.
  ~LocalProgram() override {
    child_.in.close();
    child_.out.close();
    child_.wait();
  }

  std::size_t read(std::span<char> buffer) override { return pipes_.read(buffer); }
  void write(std::string_view bytes) override { pipes_.write(bytes); }
  bool wait_for_input(std::chrono::milliseconds patience) override {
    return pipes_.wait_for_input(patience);
  }
  std::string complaint() override {
    std::array<char, 4096> buffer{};
    return {buffer.data(), read_some(child_.err.get(), buffer, "the agent's errors")};
  }

 private:
  Child child_;
  PipeStream pipes_;
};

// While the operator compares fingerprints, sshd may give up on the connections that wait.
std::unique_ptr<SshSession> open_session(const Node& node, KnownHosts& known_hosts) {
  const auto started = std::chrono::steady_clock::now();
  try {
    return std::make_unique<SshSession>(node, known_hosts);
  } catch (const Error& error) {
    const bool waited = known_hosts.has_asked() &&
                        std::chrono::steady_clock::now() - started > std::chrono::seconds{15};
    if (!waited || (error.code != Code::Unreachable && error.code != Code::LoginRefused)) throw;
  }
  return std::make_unique<SshSession>(node, known_hosts);
}

std::optional<std::string> next_marked(Messages& messages) {
  constexpr int kMaxNoiseLines = 10000;
  for (int noise = 0; noise < kMaxNoiseLines; ++noise) {
    const auto line = messages.receive_line();
    if (!line) break;
    const std::size_t at = line->find(kMark);
    if (at != std::string::npos) return line->substr(at + kMark.size());
  }
  return {};
}

std::optional<FeltLimit> await_login(AgentLink& link, const Node& node, std::string_view then) {
  // One line, which the shell has read whole before it lets another program read on.
  link.messages().send_bytes(fmt::format("echo {}$({}); {}\n", kMark, kPrintLimits, then));
  const auto limits = next_marked(link.messages());
  if (!limits) {
    throw Error{Code::LoginRefused,
                fmt::format("{} may log in, but gets no shell: {}", node.user, link.complaint()),
                "use a user whose login shell runs commands"};
  }
  return FeltLimit::parse(*limits);
}

[[noreturn]] void refuse_without_root(const Node& node, const std::string& said) {
  if (!contains(said, "sudo")) {
    throw Error{Code::AgentFailed, "cannot start the agent: " + said,
                "make sure that /tmp has a few MiB free and allows programs to run"};
  }
  throw Error{
      Code::SudoRefused, fmt::format("{} cannot become root: {}", node.user, said),
      contains(said, "tty")
          ? fmt::format("add 'Defaults:{} !requiretty' to sudoers there", node.user)
          : fmt::format("log in as root, or add '{} ALL=(ALL) NOPASSWD: ALL' to sudoers there",
                        node.user)};
}

std::string read_agent(const fs::path& file) {
  if (fs::exists(file)) return read_file(file);
  throw Error{Code::ToolMissing, fmt::format("the agent '{}' is missing", file.string()),
              "keep sky-airgap-agent in the same folder as sky-airgap"};
}

}  // namespace

AgentProgram::AgentProgram(const fs::path& file) : path(file), bytes(read_agent(file)) {}

RunningAgent start_agent_over_ssh(const Node& node, KnownHosts& known_hosts,
                                  const AgentProgram& agent) {
  auto owned = open_session(node, known_hosts);
  SshSession& session = *owned;
  auto link = std::make_unique<AgentLink>(std::move(owned));
  const std::string script = fmt::format(
      fmt::runtime(kStartScript), fmt::arg("installed", agent_path(agent.digest.short_hex())),
      fmt::arg("hash", agent.digest.hex()), fmt::arg("mark", kMark));
  const auto login_limit = await_login(
      *link, node,
      fmt::format(
          R"sh(s='{}'; [ "$(id -u)" != 0 ] || exec sh -c "$s"; LC_ALL=C exec sudo -n sh -c "$s")sh",
          script));

  auto word = next_marked(link->messages());
  if (word && word->starts_with("upload ")) {
    const Strings words = words_of(*word);
    const std::string& arch = words.at(1);
    if (arch != this_arch()) {
      throw Error{Code::WrongTarget,
                  fmt::format("it is {}, but this sky-airgap's agent is for {}", arch, this_arch()),
                  fmt::format("run 'node setup' from a machine that is {}", arch)};
    }
    const std::string& bytes = has(words, "gzip") ? agent.gzipped.packed() : agent.bytes;
    link->messages().send_bytes(fmt::format("{}\n", bytes.size()));
    link->messages().send_bytes(bytes);
    word = next_marked(link->messages());
  }
  if (word != "ready") refuse_without_root(node, link->complaint());
  session.allow_silence();
  return {std::move(link), session.peer_address(), login_limit};
}

RunningAgent start_agent_on_root(const fs::path& root, const AgentProgram& agent) {
  const Command command{.argv = {agent.path, "session", "--root", root}};
  return {std::make_unique<AgentLink>(std::make_unique<LocalProgram>(command))};
}

std::optional<FeltLimit> try_fresh_login(const Node& node, KnownHosts& known_hosts) {
  AgentLink link{std::make_unique<SshSession>(node, known_hosts)};
  return await_login(link, node, "exit");
}

}  // namespace airgap
