#pragma once

#include "core/process.hpp"
#include "node-setup/setup/rollout.hpp"
#include "node-setup/setup/topology.hpp"

namespace airgap {

std::int64_t time_ms();

// The connection to one machine's agent. Each phase of a rollout is a method, and adds to the
// report.
class NodeSession {
 public:
  // `node` is null for a mounted system.
  NodeSession(const Node* node, const Fleet& fleet, Progress& progress);

  void connect(AgentSpread& spread);
  void greet();
  void take(const Assignment& assignment);  // Works out the wishes for this machine.
  void assess(const Assignment& assignment, Purpose purpose);
  void prepare(std::uint64_t run);  // Starts what can be done while blobs arrive.
  void stage();                     // Once its store has the blobs.
  void apply(std::uint64_t run);
  void confirm_login();
  void prove();  // Throws when a setting that is in place has no effect.
  void drop_old_content();
  void remove_damaged_blobs();  // Of the bundle that it was assessed for.
  void count_pods(const Assignment& assignment);
  void read_misses();
  void roll_back(const RollBack& request);
  void remove_all(const RemoveAll& request);
  void leave();

  AgentLink& link();
  template <AgentRequest Request>
  typename Request::Reply ask(const Request& request) {
    return link().ask(request);
  }
  void step(std::string_view doing, std::uint64_t total_bytes = 0);
  void advance(std::uint64_t more_bytes);
  void rest();

  FoundNode as_found() const;
  const Greeting& greeting() const { return greeting_; }  // Empty when it was not reached.
  const Login& login() const { return login_; }
  const Node* node() const { return node_; }
  const Wishes& wishes() const { return wishes_; }
  bool is_this_machine() const;
  const std::vector<std::size_t>& missing_blobs() const { return missing_blobs_; }
  // The run that replaced the assessed bundle on this node; 0 when none did.
  std::uint64_t replaced_by_run() const { return replaced_by_run_; }
  NodeReport report;

 private:
  bool could_lock_out() const { return node_ != nullptr && risk_ != Risk::None; }
  void report_undone(Undone undone);

  const Node* node_;
  const Fleet& fleet_;
  Progress& progress_;
  std::unique_ptr<AgentLink> link_;
  std::string peer_address_;
  Login login_;
  Greeting greeting_;
  Wishes wishes_;
  Risk risk_ = Risk::None;
  std::uint64_t replaced_by_run_ = 0;
  bool has_other_store_ = false;
  std::vector<std::size_t> missing_blobs_;  // Indexes into the cargo.
};

}  // namespace airgap
