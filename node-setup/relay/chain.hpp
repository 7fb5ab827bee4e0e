#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "wheelhouse/relay/receipt.hpp"

namespace airgap {

// Decides where each node gets its bytes. The nodes are ordered in a line. Each pulls from the
// nearest earlier node that can serve it, or else from the head, so no loop can form. Every fault
// is handled by moving a node in the line. This class reads no clock and does no I/O.
class Chain {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Source = std::size_t;  // A member's number, or kHead.
  static constexpr Source kHead = SIZE_MAX;

  struct Entrant {
    Receipt receipt;
    bool serves = true;
    bool is_local = false;  // This very machine, which the head feeds without using its link.
  };

  // What a member went through, for the report. Rates are in bytes a second.
  struct Story {
    bool found_no_peer = false, sent_wrong_bytes = false, sent_slowly = false;
    bool received_slowly = false;
    double rate = 0, best_rate = 0;
  };

  Chain(const std::vector<Entrant>& entrants, Time now);

  // How often each member reports its progress: every 200 ms, or 5 ms per member above 40 members,
  // to spare the head's link. A link's rate is measured over a window of five such intervals.
  std::chrono::milliseconds receipt_interval() const { return interval_; }

  void hear(std::size_t member, const Receipt& receipt, Time now);
  void blame(std::size_t member, std::size_t parent, RelayFault fault, Time now);
  void lose(std::size_t member, Time now);
  // Looks for members that are silent, stalled or slow. Call it many times a second.
  void review(Time now);

  Source source_of(std::size_t member) const { return members_.at(member).source; }
  Story story_of(std::size_t member) const;

 private:
  // The line's sections, in order.
  enum class Rank : std::uint8_t { Sound, Leaf, SlowSender, Slow };
  struct Sample {
    Time time;
    Receipt receipt;
  };
  using Evidence = std::map<Source, Time>;  // The link's other end, and the latest time.
  struct Member {
    Entrant state;
    Rank rank = Rank::Sound;
    bool gone = false, silent = false;
    Source source = kHead;
    Time since;  // When it got that source.
    std::deque<Sample> samples;
    std::uint64_t received_before_source = 0;
    std::set<Source> shuns;
    std::set<std::size_t> failed_children;
    Evidence stalled_under, crawled_under, crawling_children;
    Time sent_slowly_at;
    bool tried_head = false, keeps_head = false;
    std::optional<double> rate_to_beat;  // Set during a trial of the head as its source.
    Story story;

    bool is_receiving() const { return !gone && state.receipt.missing_bytes > 0; }
  };
  struct Pace {
    double rate = 0;
    bool had_more_to_take = false;
  };

  std::optional<Pace> pace_of(const Member& member) const;
  void judge(std::size_t number, const Pace& pace, std::size_t siblings);
  void treat_crawl(std::size_t number, double rate);
  void acquit_parents_of(std::size_t number);
  void forget_old_evidence(std::size_t number);
  void restore(std::size_t number);
  void try_head(Member& member, double rate);
  void try_another_first();
  void demote(std::size_t number, Rank rank);
  void move_before(std::size_t number, std::vector<std::size_t>::iterator place);
  bool can_serve(std::size_t number) const;
  void assign_sources(Time now);

  std::vector<Member> members_;
  std::vector<std::size_t> line_;
  std::chrono::milliseconds interval_, window_;
  Time started_, reviewed_, next_trial_;
  std::deque<std::pair<Time, double>> best_rates_;  // Recent ones; the first is the highest.
};

}  // namespace airgap
