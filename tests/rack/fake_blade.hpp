#pragma once

#include "node-setup/link/connector.hpp"
#include "tests/support/snapshot.hpp"
#include "tests/support/support.hpp"

namespace airgap::test {

enum class Mishap : std::uint8_t {
  DiesBefore,  // The request never arrives.
  DiesAfter,   // Its answer never does.
  Hangs,
  Lies,
};

// The real agent's router on a scratch tree, in a thread. It refuses requests that need a running
// system, so a script must answer those.
class FakeBlade {
 public:
  explicit FakeBlade(int number);

  RunningAgent connect();

  void suffer(Mishap mishap, const std::string& request_name) {
    mishaps_ = {{request_name, mishap}};
  }
  void recover() { mishaps_.clear(); }
  template <AgentRequest Request>
  void script(const std::function<typename Request::Reply(const Request&)>& answer) {
    scripts_[Request::kName] = [answer](const Json& fields) -> Json {
      return answer(fields.get<Request>());
    };
  }

  Tree tree() const { return Tree{dir_.path()}; }
  auto snapshot() const { return snapshot_of(dir_.path()); }

  Greeting greeting;
  std::string address;
  bool is_on = true, takes_new_logins = true;
  Strings asked;  // The name of each request so far.

 private:
  class Agent;

  // Beside the test's program, which is linked into it as the agent that is already installed.
  TempDir dir_{own_executable().parent_path()};
  std::map<std::string, Mishap> mishaps_;
  std::map<std::string, std::function<Json(const Json&)>> scripts_;
  std::mutex mutex_;  // A blade that lends blobs, or is listed twice, has two agents.
};

}  // namespace airgap::test
