#include "tests/rack/fake_blade.hpp"

#include <sys/socket.h>

#include <array>
#include <csignal>
#include <thread>

#include "agent/router.hpp"
#include "agent/store/content.hpp"

namespace airgap::test {
namespace {

template <typename... Request>
Strings names_of_requests(TypeList<Request...> /*all*/) {
  return {Request::kName...};
}

std::array<Fd, 2> socket_pair() {
  std::array<int, 2> ends{};
  check_errno(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create", "");
  return {Fd{ends[0]}, Fd{ends[1]}};
}

}  // namespace

class FakeBlade::Agent : public RemoteProgram {
 public:
  explicit Agent(FakeBlade& blade) : blade_(blade) {}
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() override { ::shutdown(ends_[0].get(), SHUT_RDWR); }

  // The head writes each request in one piece.
  void write(std::string_view bytes) override {
    if (mishap_) return;
    const Json line = Json::parse(bytes, nullptr, false);
    const std::string name = line.is_object() && !line.empty() ? line.begin().key() : "";
    if (!has(names_of_requests(Requests{}), name) && name != EndCopy::kName)
      return stream_.write(bytes);
    {
      const std::scoped_lock lock{blade_.mutex_};
      blade_.asked.push_back(name);
    }
    if (blade_.mishaps_.contains(name)) return suffer(blade_.mishaps_.at(name), bytes);
    if (blade_.scripts_.contains(name)) return reply(blade_.scripts_.at(name)(line.at(name)));
    stream_.write(bytes);
    if (name != Greet::kName) return;
    Greeting told = blade_.greeting;
    const Json real = Json::parse(Messages{stream_}.receive_line().value_or(""));
    told.last_run = real.at("result").get<Greeting>().last_run;
    reply(told);
  }

  bool wait_for_input(std::chrono::milliseconds patience) override {
    if (!unread_.empty() || is_dead()) return true;
    if (!mishap_) return stream_.wait_for_input(patience);
    skipped_ += std::chrono::minutes{1};
    return false;
  }

  std::size_t read(std::span<char> buffer) override {
    if (unread_.empty()) return is_dead() ? 0 : stream_.read(buffer);
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.erase(0, count);
    return count;
  }

  std::string complaint() override { return {}; }
  std::chrono::steady_clock::time_point now() const override {
    return RemoteProgram::now() + skipped_;
  }

 private:
  void reply(const Json& result) { unread_ += dump({{"result", result}}) + "\n"; }
  bool is_dead() const { return mishap_ == Mishap::DiesBefore || mishap_ == Mishap::DiesAfter; }

  void suffer(Mishap mishap, std::string_view request) {
    mishap_ = mishap;
    if (mishap == Mishap::Lies) reply({{"neither", "asked nor meant"}});
    if (mishap != Mishap::DiesAfter) return;
    stream_.write(request);
    ::shutdown(ends_[0].get(), SHUT_WR);
    for (std::array<char, 4096> lost{}; stream_.read(lost) > 0;) {
    }
  }

  void serve() {
    PipeStream stream{ends_[1].get(), ends_[1].get()};
    try {
      run_session(stream, blade_.dir_.path());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the head is gone.
    }
    ::shutdown(ends_[1].get(), SHUT_RDWR);
  }

  FakeBlade& blade_;
  std::array<Fd, 2> ends_ = socket_pair();
  PipeStream stream_{ends_[0].get(), ends_[0].get()};
  std::string unread_;
  std::optional<Mishap> mishap_;
  std::chrono::minutes skipped_{0};
  std::jthread thread_{[this] { serve(); }};
};

FakeBlade::FakeBlade(int number) : address("127.0.0." + std::to_string(10 + number)) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::string name = "blade" + std::to_string(number);
  greeting = {.hostname = name, .identity = name, .addresses = {address + "/24"}};
  make_system(dir_.path());
}

RunningAgent FakeBlade::connect() {
  if (!is_on) throw Error{Code::Unreachable, "it is off", "switch it on"};
  const std::scoped_lock lock{mutex_};
  const fs::path agent = tree().locate(installed_agent_path());
  fs::create_directories(agent.parent_path());
  if (!fs::exists(agent)) fs::create_hard_link(own_executable(), agent);
  return {std::make_unique<AgentLink>(std::make_unique<Agent>(*this)), address};
}

}  // namespace airgap::test
