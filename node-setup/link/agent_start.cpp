#include "node-setup/link/agent_start.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/files.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "node-setup/ssh/session.hpp"
#include "node-setup/ssh/shell.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// Run as root. It holds no single quote and none of the user's text. Where it asks for the agent,
// it reads "SIZE HASH" and then the bytes, or "SIZE HASH ADDRESS/PORT" of a node that has them.
constexpr const char* kStartScript =
    R"sh(m=$(uname -m); h=; a=/; case $m in {cases} esac; )sh"
    R"sh(if [ -f $a ] && [ -x $a ] && [ "$(sha256sum <$a)" = "$h  -" ]; then echo {mark}ready; exec $a session; fi; )sh"
    R"sh(for p in /tmp /run /var/tmp /var/lib; do d=$(mktemp -d $p/sky-airgap-XXXXXX) || continue; )sh"
    R"sh(: >$d/agent; chmod 700 $d/agent; [ -x $d/agent ] && break; rm -r $d; d=; done; )sh"
    R"sh([ -n "$d" ] || {{ echo no temporary folder allows programs to run >&2; exit 1; }}; )sh"
    R"sh(trap "rm -rf $d" EXIT; z=cat; gzip -V >/dev/null 2>&1 && z="gzip -d"; )sh"
    R"sh(while :; do echo {mark}upload $m $z; read n k p || exit 1; )sh"
    R"sh(if [ -z "$p" ]; then head -c $n; else )sh"
    R"sh(timeout 3 bash --norc -c "exec head -c $n </dev/tcp/$p" </dev/null 2>&1; fi >$d/packed; )sh"
    R"sh([ "$(sha256sum <$d/packed)" = "$k  -" ] && break; [ -n "$p" ] || exit 1; done; )sh"
    R"sh($z <$d/packed >$d/agent || exit 1; )sh"
    R"sh(exec 3<$d/agent 4<$d/packed; rm -r $d; echo {mark}ready; exec /proc/self/fd/3 session)sh";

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

std::string read_agent(const fs::path& file) {
  if (fs::exists(file)) return read_file(file);
  throw Error{Code::ToolMissing, fmt::format("the agent '{}' is missing", file.string()),
              "keep sky-airgap-agent in the same folder as sky-airgap"};
}

const AgentProgram& agent_for(const std::string& arch, const AgentPrograms& agents) {
  if (agents.contains(arch)) return agents.at(arch);
  throw Error{Code::WrongTarget,
              fmt::format("it is {}, and this sky-airgap has no agent for that", arch),
              "install a package of 'scripts/package', which has agents for x86_64 and aarch64"};
}

// Answers the script's request, and returns once the agent starts. True if it may feed others.
bool deliver_agent(AgentLink& link, LoginShell& shell, const AgentProgram::Copy& copy,
                   AgentSpread& spread) try {
  for (;;) {
    const AgentSpread::Source peer = spread.take(copy.digest);
    const auto began = AgentSpread::Clock::now();
    const std::string from = peer ? fmt::format("{}/{}", peer->host, peer->port) : "";
    link.messages().send_bytes(
        fmt::format("{} {} {}\n", copy.bytes.size(), copy.digest.hex(), from));
    if (!peer) link.messages().send_bytes(copy.bytes);
    const auto word = shell.next_marked();
    if (word == "ready") return spread.finish(copy.digest, peer, AgentSpread::Clock::now() - began);
    spread.give_up_on_peers();
    if (!peer || !word) shell.refuse();
    log_debug("a node could not get the agent from " + peer->text() + ", so the head sends it");
  }
} catch (const Error&) {
  spread.give_up_on_peers();  // The others must not queue for a link that may be gone.
  throw;
}

// The address is the node's own word, and goes into another node's shell.
void enlist_as_source(AgentLink& link, const std::string& address, const Digest& file,
                      AgentSpread& spread) {
  const bool listens = is_address(address) && !is_loopback(address) &&
                       link.ask(OfferAgent{{address, spread.port()}});
  spread.add(file, listens ? AgentSpread::Source{{address, spread.port()}} : std::nullopt);
}

}  // namespace

AgentProgram::AgentProgram(const fs::path& file) : path(file), bytes(read_agent(file)) {}

AgentProgram::Copy AgentProgram::copy_for(const Strings& unpacker) const {
  if (!has(unpacker, "gzip")) return {bytes, digest};
  return {gzipped.packed(), Digest::of(gzipped.packed())};
}

RunningAgent start_agent_over_ssh(const SshRoute& route, SshAccess& access,
                                  const AgentPrograms& agents, AgentSpread& spread) {
  auto owned = SshSession::open(route, access);
  SshSession& session = *owned;
  auto link = std::make_unique<AgentLink>(std::move(owned));
  LoginShell shell{*link, route.user, access};
  std::string cases;
  for (const auto& [arch, agent] : agents) {
    cases += fmt::format("{}) h={}; a={};; ", arch, agent.digest.hex(),
                         agent_path(agent.digest.short_hex()));
  }
  const LoginShell::Facts facts = shell.run_as_root(fmt::format(
      fmt::runtime(kStartScript), fmt::arg("cases", cases), fmt::arg("mark", LoginShell::kMark)));

  if (const auto word = shell.next_marked(); word && word->starts_with("upload ")) {
    const Strings words = words_of(*word);
    const AgentProgram::Copy copy = agent_for(words.at(1), agents).copy_for(words);
    if (deliver_agent(*link, shell, copy, spread))
      enlist_as_source(*link, facts.own_address, copy.digest, spread);
  } else if (word != "ready") {
    shell.refuse();
  }
  session.allow_silence();
  const std::string address = session.peer_address();
  return {std::move(link), address.empty() ? facts.own_address : address, facts.login};
}

RunningAgent start_agent_on_root(const fs::path& root, const AgentProgram& agent) {
  const Command command{.argv = {agent.path, "session", "--root", root}};
  return {std::make_unique<AgentLink>(std::make_unique<LocalProgram>(command))};
}

Login try_fresh_login(const SshRoute& route, SshAccess& access, Until until) {
  AgentLink link{SshSession::open(route, access)};
  LoginShell shell{link, route.user, access};
  if (until == Until::Shell) return shell.run("exit").login;
  const LoginShell::Facts facts = shell.run_as_root(fmt::format("echo {}root", LoginShell::kMark));
  if (shell.next_marked() != "root") shell.refuse();
  return facts.login;
}

}  // namespace airgap
