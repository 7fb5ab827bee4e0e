#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "core/digest.hpp"
#include "core/socket.hpp"

namespace airgap {

// Decides where each new node gets the agent. The head, and each node that has just got it, feeds
// one node at a time; so the copies double with each round, and few cross the head's link.
class AgentSpread {
 public:
  using Clock = std::chrono::steady_clock;
  using Source = std::optional<Endpoint>;  // Absent for the head.

  // With port 0, the head sends every copy, and all at once.
  explicit AgentSpread(std::uint16_t port) : port_(port), peers_work_(port != 0) {}

  // Waits for a free source of that file.
  Source take(const Digest& file);
  // Frees the source. Returns whether the receiving node was fast enough to become a source.
  bool finish(const Digest& file, const Source& source, Clock::duration took);
  // In place of a node that cannot listen, the head feeds one more at a time.
  void add(const Digest& file, const Source& source);
  // A firewall is the usual reason for a failed copy, and each further try would wait for it.
  void give_up_on_peers();

  std::uint16_t port() const { return port_; }

 private:
  static constexpr std::chrono::milliseconds kFirstPatience{500};

  std::uint16_t port_;
  std::mutex mutex_;
  std::condition_variable freed_;
  bool peers_work_;
  std::map<Digest, std::deque<Endpoint>> free_peers_;
  int free_head_turns_ = 1;
  Clock::time_point last_move_;
  Clock::duration patience_ = kFirstPatience, quickest_ = std::chrono::hours{1};
};

}  // namespace airgap
