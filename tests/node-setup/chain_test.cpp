#include "node-setup/relay/chain.hpp"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <map>
#include <random>

#include "tests/support/support.hpp"

namespace airgap::test {
namespace {

using namespace std::chrono_literals;

// A rack in simulated time, with one blob. A rate of 1 is a full link.
class ModelRack {
 public:
  static constexpr double kLinkBytesPerS = 12.5e6;
  static constexpr double kCopyS = 20;
  static constexpr auto kBlobBytes = static_cast<std::uint64_t>(kLinkBytesPerS * kCopyS);
  static constexpr double kNever = 1e9;

  struct Blade {
    double in = 1, out = 1;
    double dies_at_s = kNever, slows_at_s = 0;
    bool walled_in = false, serves = true;
    std::uint64_t held = 0, received = 0;
    double done_at_s = kNever;
  };

  explicit ModelRack(std::size_t count) : blades(count) {}

  // Until all that live are complete.
  void run() {
    std::vector<Chain::Entrant> entrants;
    entrants.reserve(blades.size());
    for (const Blade& blade : blades) entrants.push_back({receipt_of(blade), blade.serves});
    Chain& chain = chain_.emplace(entrants, now_);
    while (std::ranges::any_of(blades, [&](const Blade& blade) { return is_receiving(blade); })) {
      if (seconds() > 100 * kCopyS) FAIL("the copy never ends");
      now_ += kStep;
      chain.review(now_);
      move_bytes(chain);
    }
  }

  // In units of one copy.
  double time_of_all_but(const std::set<std::size_t>& left_out = {}) const {
    double latest = 0;
    for (std::size_t i = 0; i < blades.size(); ++i) {
      if (!left_out.contains(i)) latest = std::max(latest, blades[i].done_at_s);
    }
    return latest / kCopyS;
  }
  double copies_from_head() const { return from_head_ / kBlobBytes; }
  Chain::Story story_of(std::size_t blade) const {
    return chain_ ? chain_->story_of(blade) : Chain::Story{};
  }

  std::vector<Blade> blades;

 private:
  static constexpr auto kStep = 20ms;

  double seconds() const { return std::chrono::duration<double>(now_ - Chain::Time{}).count(); }
  bool is_receiving(const Blade& blade) const {
    return blade.held < kBlobBytes && seconds() < blade.dies_at_s;
  }
  double rate_now(const Blade& blade, double rate) const {
    if (seconds() >= blade.dies_at_s) return 0;
    return seconds() >= blade.slows_at_s ? rate : 1;
  }
  static Receipt receipt_of(const Blade& blade) {
    return {blade.held < kBlobBytes ? CargoPlace{0, blade.held} : CargoPlace{1, 0}, false,
            kBlobBytes - blade.held, blade.received};
  }

  void move_bytes(Chain& chain) {
    const double step_bytes = kLinkBytesPerS * std::chrono::duration<double>(kStep).count();
    const std::vector<Blade> before = blades;
    // A source shares its link among its children by what each can take.
    std::map<Chain::Source, double> demand;
    for (std::size_t i = 0; i < blades.size(); ++i) {
      if (is_receiving(blades[i])) demand[chain.source_of(i)] += rate_now(blades[i], blades[i].in);
    }
    for (std::size_t i = 0; i < blades.size(); ++i) {
      Blade& blade = blades[i];
      if (!is_receiving(blade)) continue;
      const Chain::Source source = chain.source_of(i);
      const bool from_head = source == Chain::kHead;
      if (!from_head && (blade.walled_in || before[source].walled_in)) {
        chain.blame(i, source, RelayFault::Unreachable, now_);
        continue;
      }
      const double out = from_head ? 1 : rate_now(before[source], before[source].out);
      const double rate =
          rate_now(blade, blade.in) * std::min(1.0, out / std::max(demand[source], 1e-9));
      const std::uint64_t offered =
          std::max(blade.held, from_head ? kBlobBytes : before[source].held);
      const std::uint64_t more =
          std::min(offered - blade.held, static_cast<std::uint64_t>(rate * step_bytes));
      blade.held += more;
      blade.received += more;
      if (from_head) from_head_ += static_cast<double>(more);
      if (blade.held == kBlobBytes) blade.done_at_s = seconds();
      const auto phase = (now_ - Chain::Time{} + i * kStep) % chain.receipt_interval();
      if (blade.held == kBlobBytes || phase < kStep) chain.hear(i, receipt_of(blade), now_);
    }
  }

  std::optional<Chain> chain_;
  Chain::Time now_;
  double from_head_ = 0;
};

}  // namespace

TEST_CASE("chain: a sound rack takes one copy, and so does the head") {
  ModelRack rack{GENERATE(as<std::size_t>{}, 1, 2, 16, 64)};
  rack.run();
  CHECK(rack.time_of_all_but() < 1.1);
  CHECK(rack.copies_from_head() < 1.02);
  for (std::size_t i = 0; i < rack.blades.size(); ++i)
    CHECK_FALSE(rack.story_of(i).received_slowly);
}

TEST_CASE("chain: a slow blade holds up no other, wherever it stands") {
  ModelRack rack{8};
  const std::size_t slow = GENERATE(range<std::size_t>(0, 8));
  const double from_s = GENERATE(0.0, 8.0);
  CAPTURE(slow, from_s);
  rack.blades[slow] = {.in = 0.1, .out = 0.1, .slows_at_s = from_s};
  rack.run();
  CHECK(rack.time_of_all_but({slow}) < 1.25);
  CHECK(rack.time_of_all_but() < 10.3);
  CHECK(rack.story_of(slow).received_slowly);
}

TEST_CASE("chain: two slow blades do not condemn the parent that they had in turn") {
  ModelRack rack{8};
  const std::size_t first = GENERATE(range<std::size_t>(0, 7));
  CAPTURE(first);
  rack.blades[first] = rack.blades[first + 1] = {.in = 0.1, .out = 0.1};
  rack.run();
  CHECK(rack.time_of_all_but({first, first + 1}) < 1.5);
  for (std::size_t i = 0; i < rack.blades.size(); ++i) {
    if (i != first && i != first + 1) CHECK_FALSE(rack.story_of(i).sent_slowly);
  }
}

TEST_CASE("chain: a blade that sends slowly, or nothing, loses its children") {
  ModelRack rack{8};
  const std::size_t culprit = GENERATE(range<std::size_t>(0, 8));
  const double out = GENERATE(0.0, 0.1);
  CAPTURE(culprit, out);
  rack.blades[culprit].out = out;
  rack.run();
  CHECK(rack.time_of_all_but() < 1.35);
}

TEST_CASE("chain: the others go round a dead blade") {
  ModelRack rack{8};
  const std::size_t dead = GENERATE(range<std::size_t>(0, 8));
  rack.blades[dead].dies_at_s = ModelRack::kCopyS / 2;
  rack.run();
  CHECK(rack.time_of_all_but({dead}) < 1.1);
  CHECK(rack.copies_from_head() < 1.05);
}

TEST_CASE("chain: a slow blade that an early death puts first does not stay there") {
  ModelRack rack{4};
  for (auto& blade : rack.blades) blade.held = ModelRack::kBlobBytes / 10 * 9;
  rack.blades[0].dies_at_s = GENERATE(0.1, 0.5, 0.9, 1.1, 1.3, 1.7);
  rack.blades[1].in = rack.blades[1].out = 0.1;
  CAPTURE(rack.blades[0].dies_at_s);
  rack.run();
  CHECK(rack.time_of_all_but({0, 1}) * ModelRack::kCopyS < 6);
}

TEST_CASE("chain: new blades fill from those that have the content") {
  ModelRack rack{6};
  for (const std::size_t old : {2, 4, 5})
    rack.blades[old] = {.held = ModelRack::kBlobBytes, .done_at_s = 0};
  SECTION("all sound") {}
  SECTION("the first choice is slow") { rack.blades[5].out = 0.1; }
  SECTION("the first choice is dead") { rack.blades[5].dies_at_s = 3; }
  rack.run();
  CHECK(rack.time_of_all_but() < 1.25);
  CHECK(rack.copies_from_head() == 0);
}

TEST_CASE("chain: when its only peer crawls or stalls, a blade turns to the head") {
  ModelRack rack{2};
  rack.blades[0] = {.out = GENERATE(0.0, 0.1), .held = ModelRack::kBlobBytes, .done_at_s = 0};
  rack.run();
  CHECK(rack.time_of_all_but() < 1.25);
}

TEST_CASE("chain: blades that cannot reach each other get a copy each from the head") {
  ModelRack rack{6};
  for (auto& blade : rack.blades) blade.walled_in = true;
  rack.run();
  CHECK(rack.time_of_all_but() < 6.1);
  CHECK(rack.story_of(3).found_no_peer);
}

TEST_CASE("chain: a blade that sent wrong bytes serves no one again") {
  const Receipt empty{.missing_bytes = 1};
  Chain chain{{{empty}, {empty}, {empty}, {empty}}, {}};
  REQUIRE(chain.source_of(2) == 1);
  chain.blame(2, 1, RelayFault::WrongBytes, {});
  CHECK(chain.source_of(2) == 0);
  chain.lose(0, {});
  chain.lose(2, {});
  CHECK(chain.source_of(3) == Chain::kHead);
  CHECK(chain.source_of(1) == 3);
  CHECK(chain.story_of(1).sent_wrong_bytes);
}

TEST_CASE("chain: under any mix of faults, every living blade is filled") {
  const unsigned seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  std::mt19937 random{seed};
  ModelRack rack{2 + random() % 9};
  for (auto& blade : rack.blades) {
    const auto pick = [&](auto usual, auto rare) { return random() % 5 == 0 ? rare : usual; };
    blade = {.in = pick(1.0, 0.3),
             .out = pick(1.0, pick(0.3, 0.0)),
             .dies_at_s = pick(ModelRack::kNever, static_cast<double>(random() % 20)),
             .slows_at_s = static_cast<double>(random() % 10),
             .walled_in = pick(false, true),
             .serves = pick(true, false),
             .held = pick(std::uint64_t{0}, ModelRack::kBlobBytes / (1 + random() % 2))};
  }
  rack.run();
  for (const auto& blade : rack.blades)
    CHECK((blade.held == ModelRack::kBlobBytes || blade.dies_at_s != ModelRack::kNever));
}

}  // namespace airgap::test
