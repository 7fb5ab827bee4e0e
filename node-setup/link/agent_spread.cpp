#include "node-setup/link/agent_spread.hpp"

#include <algorithm>

#include "core/interrupt.hpp"

namespace airgap {

AgentSpread::Source AgentSpread::take(const Digest& file) {
  std::unique_lock lock{mutex_};
  while (peers_work_) {
    if (auto& peers = free_peers_[file]; !peers.empty()) {
      Endpoint peer = std::move(peers.front());
      peers.pop_front();
      return peer;
    }
    if (free_head_turns_ > 0) {
      --free_head_turns_;
      break;
    }
    // A hung node must not block the head, so after a wait the head feeds one more node. The wait
    // doubles each time, because the cause may be a slow link at the head.
    if (Clock::now() - last_move_ > patience_) {
      patience_ *= 2;
      break;
    }
    freed_.wait_for(lock, std::chrono::milliseconds{50});
    throw_if_interrupted();
  }
  last_move_ = Clock::now();
  return {};
}

bool AgentSpread::finish(const Digest& file, const Source& source, Clock::duration took) {
  add(file, source);
  const std::scoped_lock lock{mutex_};
  quickest_ = std::min(quickest_, took);
  return peers_work_ && took <= std::max<Clock::duration>(4 * quickest_, kFirstPatience);
}

void AgentSpread::add(const Digest& file, const Source& source) {
  const std::scoped_lock lock{mutex_};
  if (source) {
    free_peers_[file].push_back(*source);
  } else {
    ++free_head_turns_;
  }
  last_move_ = Clock::now();
  freed_.notify_one();
}

void AgentSpread::give_up_on_peers() {
  const std::scoped_lock lock{mutex_};
  peers_work_ = false;
  freed_.notify_all();
}

}  // namespace airgap
