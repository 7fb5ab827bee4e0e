#include "node-setup/relay/chain.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace airgap {
namespace {

using namespace std::chrono_literals;

constexpr double kCrawlShare = 0.4;  // A link below this share of the best recent rate is slow.
constexpr int kRememberedWindows = 4;
// In a long copy every link is slow now and then, so a slow result is forgotten after 10 windows,
// and a slow sender may serve again after 60.
constexpr int kEvidenceWindows = 10, kBanWindows = 60;
constexpr auto kConnectGrace = 2s;  // A child reports a parent that it cannot reach before this.
// After this many parents have failed it, a node gets its own copy from the head.
constexpr std::size_t kMostParentsTried = 3;
constexpr auto kReviewInterval = 40ms;
// With fewer seconds than these left, trying another source costs more than it can save.
constexpr double kWorthTrialS = 3;
constexpr double kWorthHeadTrialS = 30;

}  // namespace

Chain::Chain(const std::vector<Entrant>& entrants, Time now)
    : line_(entrants.size()),
      interval_(std::max<std::chrono::milliseconds>(200ms, 5ms * entrants.size())),
      window_(5 * interval_),
      started_(now),
      reviewed_(now),
      next_trial_(now + window_ + 2 * interval_) {
  for (const Entrant& entrant : entrants) {
    members_.push_back({.state = entrant,
                        .rank = entrant.serves ? Rank::Sound : Rank::Leaf,
                        .since = now,
                        .samples = {{now, entrant.receipt}}});
  }
  // Nodes that lack the fewest bytes go first, so that a new node fills from its peers.
  std::iota(line_.begin(), line_.end(), 0);
  std::ranges::sort(line_, {}, [&](std::size_t number) {
    const Member& member = members_[number];
    return std::tuple{member.rank, !member.state.is_local, member.state.receipt.missing_bytes,
                      number};
  });
  assign_sources(now);
}

void Chain::hear(std::size_t number, const Receipt& receipt, Time now) {
  Member& member = members_.at(number);
  member.state.receipt = receipt;
  auto& samples = member.samples;
  // The head's own children answer each piece, which is more often than we need.
  if (samples.size() > 1 && now - samples[samples.size() - 2].time < interval_ / 2)
    samples.pop_back();
  samples.push_back({now, receipt});
  while (samples.size() > 1 && samples[1].time < now - 3 * window_) samples.pop_front();
}

void Chain::blame(std::size_t number, std::size_t parent, RelayFault fault, Time now) {
  Member& child = members_.at(number);
  Member& accused = members_.at(parent);
  child.shuns.insert(parent);
  child.story.found_no_peer |= fault == RelayFault::Unreachable && !accused.gone;
  accused.failed_children.insert(number);
  accused.story.sent_wrong_bytes |= fault == RelayFault::WrongBytes;
  // Move the parent away. If it stayed, its own parent would have to feed both it and this child.
  const bool unfit = accused.story.sent_wrong_bytes || accused.failed_children.size() > 1;
  demote(parent, unfit ? Rank::Leaf : Rank::Sound);
  assign_sources(now);
}

void Chain::lose(std::size_t number, Time now) {
  members_.at(number).gone = true;
  assign_sources(now);
}

// The member's rate over the last window. Absent until it has had its source for that long.
std::optional<Chain::Pace> Chain::pace_of(const Member& member) const {
  const auto last_by = [](const Member& of, Time time) {
    return std::find_if(of.samples.rbegin(), of.samples.rend(),
                        [&](const Sample& sample) { return sample.time <= time; });
  };
  const Sample& last = member.samples.back();
  const auto first = last_by(member, last.time - window_);
  if (first == member.samples.rend() || first->time < member.since) return {};
  Pace pace{static_cast<double>(last.receipt.received_bytes - first->receipt.received_bytes) /
                std::chrono::duration<double>(last.time - first->time).count(),
            member.source == kHead};
  if (member.source == kHead) return pace;
  if (last.receipt.received_bytes == member.received_before_source &&
      last.time - member.since < kConnectGrace)
    return {};

  // If it still lacks a byte that its parent had when the window began, it was not waiting for
  // data.
  const Member& parent = members_[member.source];
  if (const auto then = last_by(parent, first->time); then != parent.samples.rend()) {
    CargoPlace offered = then->receipt.next;
    if (last.receipt.wants_checked) offered.offset = 0;
    pace.had_more_to_take = last.receipt.next < std::min(offered, parent.state.receipt.next);
  }
  return pace;
}

void Chain::review(Time now) {
  if (now - reviewed_ < kReviewInterval) return;
  // When the head itself was held up, the members' silence and rates say nothing.
  const bool held_up = now - std::exchange(reviewed_, now) > window_ / 2;
  for (std::size_t number = 0; number < members_.size(); ++number) forget_old_evidence(number);
  std::map<Source, std::size_t> children;
  std::vector<std::pair<std::size_t, Pace>> paces;
  for (const std::size_t number : line_) {
    Member& member = members_[number];
    if (held_up) member.since = now;
    if (const bool heard = now - member.samples.back().time <= window_; heard || !held_up) {
      if (member.silent && heard) member.since = now;
      member.silent =
          !heard && member.is_receiving() && (member.silent || now - member.since > interval_ * 2);
    }
    if (!member.is_receiving() || member.silent || member.state.is_local) continue;
    ++children[member.source];
    if (const auto pace = pace_of(member)) paces.emplace_back(number, *pace);
  }

  while (!best_rates_.empty() && best_rates_.front().first < now - kRememberedWindows * window_)
    best_rates_.pop_front();
  for (const auto& [number, pace] : paces) {
    while (!best_rates_.empty() && best_rates_.back().second <= pace.rate) best_rates_.pop_back();
    best_rates_.emplace_back(now, pace.rate);
  }
  for (const auto& [number, pace] : paces) judge(number, pace, children[members_[number].source]);
  if (now >= next_trial_) try_another_first();
  assign_sources(now);
}

void Chain::judge(std::size_t number, const Pace& pace, std::size_t siblings) {
  Member& member = members_[number];
  if (member.rate_to_beat) {
    // The trial of the head is over. Stay with the head only if that was twice as fast.
    member.keeps_head = pace.rate > 2 * *member.rate_to_beat;
    member.rate_to_beat.reset();
    return;
  }
  const double fair_rate = best_rates_.front().second / static_cast<double>(siblings);
  if (!pace.had_more_to_take || pace.rate > kCrawlShare * fair_rate) return;
  member.story.rate = pace.rate;
  member.story.best_rate = best_rates_.front().second;
  member.since = reviewed_;
  if (member.rank != Rank::Slow) return treat_crawl(number, pace.rate);
  if (member.source == kHead) return;
  if (pace.rate == 0) {
    member.stalled_under[member.source] = reviewed_;
  } else if (!member.tried_head) {
    try_head(member, pace.rate);
  }
}

// One slow window does not show which end of the link is slow, so the member gets another partner.
// A member that is slow with two parents goes last. A parent that is slow with two children, or
// twice with the same one, stops serving.
void Chain::treat_crawl(std::size_t number, double rate) {
  Member& member = members_[number];
  const Source source = member.source;
  const bool again = !member.crawled_under.insert_or_assign(source, reviewed_).second;
  if (member.crawled_under.size() > 1) {
    member.story.received_slowly = true;
    demote(number, Rank::Slow);
    return acquit_parents_of(number);
  }
  if (source != kHead) {
    Member& parent = members_[source];
    parent.crawling_children[number] = reviewed_;
    if (again && rate == 0) member.stalled_under[source] = reviewed_;
    if (parent.crawling_children.size() > 1 || again) {
      parent.story.sent_slowly = true;
      parent.sent_slowly_at = reviewed_;
      return demote(source, Rank::SlowSender);
    }
  }
  const auto place = std::ranges::find(line_, number);
  const bool is_last = std::none_of(place + 1, line_.end(), [&](std::size_t other) {
    return members_[other].rank == Rank::Sound && members_[other].is_receiving();
  });
  if (!is_last && member.rank == Rank::Sound) {
    demote(number, Rank::Sound);
  } else if (source != kHead && member.rank == Rank::Sound) {
    move_before(number, std::ranges::find(line_, source));
  } else if (source != kHead) {
    member.stalled_under[source] = reviewed_;
  }
}

// This child is slow with every parent, so it tells us nothing about them.
void Chain::acquit_parents_of(std::size_t number) {
  for (std::size_t other = 0; other < members_.size(); ++other) {
    Member& parent = members_[other];
    if (parent.crawling_children.erase(number) == 0 || parent.crawling_children.size() > 1)
      continue;
    parent.story.sent_slowly = false;
    restore(other);
  }
}

void Chain::forget_old_evidence(std::size_t number) {
  Member& member = members_[number];
  for (Evidence* evidence :
       {&member.stalled_under, &member.crawled_under, &member.crawling_children}) {
    std::erase_if(*evidence, [&](const auto& entry) {
      return reviewed_ - entry.second > kEvidenceWindows * window_;
    });
  }
  if (reviewed_ - member.sent_slowly_at > kBanWindows * window_) restore(number);
}

// Lets a slow sender serve again.
void Chain::restore(std::size_t number) {
  Member& member = members_[number];
  if (member.rank != Rank::SlowSender) return;
  member.rank = Rank::Sound;
  move_before(number, std::ranges::find_if(line_, [&](std::size_t other) {
                return other != number && members_[other].rank != Rank::Sound;
              }));
}

// Lets a member try the head as its source. Only one at a time, as each uses the head's link.
void Chain::try_head(Member& member, double rate) {
  if (std::ranges::any_of(members_, [](const Member& other) {
        return other.rate_to_beat && other.is_receiving() && !other.silent;
      }))
    return;
  member.tried_head = member.keeps_head = true;
  member.rate_to_beat = rate;
}

// A slow first link limits all later links to its rate, so no comparison can reveal it. Therefore
// the first receiver is moved behind the nodes that lack about as much: after seven intervals (1.4
// s), and again whenever the run has lasted four times as long. Its source is swapped too, if
// another peer has the content. If only one peer has it, the head is tried once instead. A swap
// costs a short pause and no second copy.
void Chain::try_another_first() {
  const auto is_candidate = [&](std::size_t number) {
    const Member& member = members_[number];
    return member.is_receiving() && !member.silent && !member.state.is_local &&
           member.rank == Rank::Sound;
  };
  const auto place = std::ranges::find_if(line_, is_candidate);
  if (place == line_.end()) return;
  const std::size_t number = *place;
  Member& first = members_[number];
  const auto pace = pace_of(first);
  if (!pace || first.keeps_head) return;
  const auto missing = static_cast<double>(first.state.receipt.missing_bytes);
  if (!pace->had_more_to_take || missing < kWorthTrialS * pace->rate) return;
  const bool is_later = next_trial_ - started_ > 2 * window_;
  next_trial_ = started_ + 4 * (reviewed_ - started_);

  // A node that lacks far more must stay behind, or the head would send what peers already have.
  const auto behind_equals = std::find_if(place + 1, line_.end(), [&](std::size_t other) {
    const Member& member = members_[other];
    return member.rank != Rank::Sound || (!member.gone && member.state.receipt.missing_bytes / 2 >
                                                              first.state.receipt.missing_bytes);
  });
  const bool has_equal = std::any_of(place + 1, behind_equals, is_candidate);
  const Source seed = first.source;
  const bool from_seed = seed != kHead && !members_[seed].state.is_local;
  const bool has_other_seed =
      from_seed && std::any_of(line_.begin(), place, [&](std::size_t other) {
        return other != seed && can_serve(other) && !members_[other].is_receiving();
      });
  // A local source uses the head's link too, so the head can beat it only if its disk is slow.
  const bool doubts_seed = from_seed ? !has_other_seed && !first.tried_head
                                     : seed != kHead && is_later && !members_[seed].tried_head;
  if (doubts_seed && missing > kWorthHeadTrialS * pace->rate) {
    members_[seed].tried_head |= !from_seed;
    return try_head(first, pace->rate);
  }
  if (has_equal) move_before(number, behind_equals);
  if (has_other_seed && !members_[seed].is_receiving()) move_before(seed, line_.begin());
}

// Moves a member to the end of its section. Slow members are ordered by their rate.
void Chain::demote(std::size_t number, Rank rank) {
  Member& member = members_[number];
  if (rank < member.rank) return;
  member.rank = rank;
  move_before(number, std::ranges::find_if(line_, [&](std::size_t other) {
                const Member& rival = members_[other];
                return rival.rank > rank || (rank == Rank::Slow && rival.rank == rank &&
                                             rival.story.rate < member.story.rate);
              }));
}

void Chain::move_before(std::size_t number, std::vector<std::size_t>::iterator place) {
  const auto old = std::ranges::find(line_, number);
  if (old < place) {
    std::rotate(old, old + 1, place);
  } else {
    std::rotate(place, old, old + 1);
  }
}

bool Chain::can_serve(std::size_t number) const {
  const Member& member = members_[number];
  return member.state.serves && !member.gone && !member.silent && !member.story.sent_wrong_bytes &&
         member.failed_children.size() < 2 && member.rank != Rank::SlowSender;
}

void Chain::assign_sources(Time now) {
  std::vector<std::size_t> servers;
  for (const std::size_t number : line_) {
    Member& member = members_[number];
    const auto parent = std::find_if(servers.rbegin(), servers.rend(), [&](std::size_t other) {
      return !member.shuns.contains(other) && !member.stalled_under.contains(other);
    });
    const bool from_head = parent == servers.rend() || member.state.is_local || member.keeps_head ||
                           member.shuns.size() >= kMostParentsTried;
    const Source source = from_head ? kHead : *parent;
    if (member.is_receiving() && std::exchange(member.source, source) != source) {
      member.since = now;
      member.received_before_source = member.state.receipt.received_bytes;
    }
    if (can_serve(number)) servers.push_back(number);
  }
}

Chain::Story Chain::story_of(std::size_t number) const {
  const Member& member = members_.at(number);
  Story story = member.story;
  story.found_no_peer &= member.source == kHead;
  return story;
}

}  // namespace airgap
