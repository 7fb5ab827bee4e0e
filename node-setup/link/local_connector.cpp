#include "node-setup/link/local_connector.hpp"

#include <array>
#include <csignal>

namespace airgap {
namespace {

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
  void abandon() override { ::kill(child_.pid(), SIGKILL); }
  std::string complaint() override {
    std::array<char, 4096> buffer{};
    return {buffer.data(), read_some(child_.err.get(), buffer, "the agent's errors")};
  }

 private:
  Child child_;
  PipeStream pipes_;
};

class LocalConnector : public Connector {
 public:
  explicit LocalConnector(Strings argv) : command_{std::move(argv)} {}

  RunningAgent start_agent(const Node& /*node*/, AgentSpread& /*spread*/) override {
    return {std::make_unique<AgentLink>(std::make_unique<LocalProgram>(command_))};
  }
  Login log_in_again(const Node& /*node*/, Risk /*risk*/) override {
    throw std::logic_error{"a mounted system has no login"};
  }

 private:
  Command command_;
};

}  // namespace

std::unique_ptr<Connector> make_local_connector(const fs::path& root, const fs::path& agent) {
  return std::make_unique<LocalConnector>(Strings{agent, "session", "--root", root});
}

}  // namespace airgap
