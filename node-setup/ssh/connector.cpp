#include "node-setup/ssh/connector.hpp"

#include <fmt/format.h>

#include "core/address.hpp"
#include "core/files.hpp"
#include "core/gzip.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "node-setup/ssh/session.hpp"
#include "node-setup/ssh/shell.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// Run as root. It holds no single quote and none of the user's text. Where it asks for the agent,
// it reads "SIZE HASH" and then the bytes, or "SIZE HASH ADDRESS/PORT" of a node that has them.
// A copy from such a peer gets 3 s, and runs only if it has the hash that came over SSH. If it
// fails, the script asks again, and the head sends the bytes.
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

struct AgentProgram {
  explicit AgentProgram(const fs::path& file) : bytes(read_file(file)) {}

  struct Copy {
    std::string_view bytes;
    Digest digest;
  };
  // For a node that unpacks with that command.
  Copy copy_for(const Strings& unpacker) const {
    if (!has(unpacker, "gzip")) return {bytes, digest};
    return {gzipped.packed(), Digest::of(gzipped.packed())};
  }

  std::string bytes;
  Digest digest = Digest::of(bytes);
  LazyGzip gzipped{bytes};
};
using AgentPrograms = std::map<std::string, AgentProgram>;  // By architecture.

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

// The address comes from the node and goes into another node's shell, so it must be validated.
void enlist_as_source(AgentLink& link, const std::string& address, const Digest& file,
                      AgentSpread& spread) {
  const bool listens = is_address(address) && !is_loopback(address) &&
                       link.ask(OfferAgent{{address, spread.port()}});
  spread.add(file, listens ? AgentSpread::Source{{address, spread.port()}} : std::nullopt);
}

class SshConnector : public Connector {
 public:
  SshConnector(SshOptions options, SshOperator person,
               const std::map<std::string, fs::path>& agents)
      : access_(std::move(options), std::move(person)), agents_(agents.begin(), agents.end()) {}

  RunningAgent start_agent(const Node& node, AgentSpread& spread) override;
  Login log_in_again(const Node& node, Risk risk) override;

 private:
  SshAccess access_;
  AgentPrograms agents_;
};

RunningAgent SshConnector::start_agent(const Node& node, AgentSpread& spread) {
  const SshRoute route = access_.route_to(node);
  auto owned = SshSession::open(route, access_);
  SshSession& session = *owned;
  auto link = std::make_unique<AgentLink>(std::move(owned));
  LoginShell shell{*link, route.user, access_};
  std::string cases;
  for (const auto& [arch, agent] : agents_) {
    cases += fmt::format("{}) h={}; a={};; ", arch, agent.digest.hex(),
                         agent_path(agent.digest.short_hex()));
  }
  const LoginShell::Facts facts = shell.run_as_root(fmt::format(
      fmt::runtime(kStartScript), fmt::arg("cases", cases), fmt::arg("mark", LoginShell::kMark)));

  if (const auto word = shell.next_marked(); word && word->starts_with("upload ")) {
    const Strings words = words_of(*word);
    const AgentProgram::Copy copy = agent_for(words.at(1), agents_).copy_for(words);
    if (deliver_agent(*link, shell, copy, spread))
      enlist_as_source(*link, facts.own_address, copy.digest, spread);
  } else if (word != "ready") {
    shell.refuse();
  }
  session.allow_silence();
  const std::string address = session.peer_address();
  return {std::move(link), address.empty() ? facts.own_address : address, facts.login};
}

Login SshConnector::log_in_again(const Node& node, Risk risk) {
  const SshRoute route = access_.route_to(node);
  AgentLink link{SshSession::open(route, access_)};
  LoginShell shell{link, route.user, access_};
  if (risk != Risk::Sudo) return shell.run("exit").login;
  const LoginShell::Facts facts = shell.run_as_root(fmt::format("echo {}root", LoginShell::kMark));
  if (shell.next_marked() != "root") shell.refuse();
  return facts.login;
}

}  // namespace

std::unique_ptr<Connector> make_ssh_connector(SshOptions options, SshOperator person,
                                              const std::map<std::string, fs::path>& agents) {
  return std::make_unique<SshConnector>(std::move(options), std::move(person), agents);
}

}  // namespace airgap
