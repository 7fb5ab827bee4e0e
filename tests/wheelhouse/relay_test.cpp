#include <future>

#include "core/json.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/relay/peer.hpp"

namespace airgap::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kRunToken = "token";

// Real stores and sockets. The test itself plays the head.
struct RelayRack {
  struct Blade {
    Blade(const fs::path& folder, const Cargo& cargo) : store(folder), intake(folder, cargo) {}

    void pull_from(const Blade& parent, const char* token = kRunToken) {
      std::packaged_task<RelayFault(std::stop_token)> task{
          [this, token, from = parent.server->endpoint()](const std::stop_token& stop) {
            return pull_from_peer(intake, from, token, stop);
          }};
      fault = task.get_future();
      puller = std::jthread{std::move(task)};
    }
    RelayFault outcome() {
      REQUIRE(fault.wait_for(60s) == std::future_status::ready);
      return fault.get();
    }
    bool comes_to(CargoPlace place) const {
      for (int i = 0; i < 6000 && intake.receipt().next != place; ++i)
        std::this_thread::sleep_for(10ms);
      return intake.receipt().next == place;
    }

    Store store;
    Intake intake;
    std::unique_ptr<HttpServer> server = serve_relay(intake, {"127.0.0.1", 0}, kRunToken);
    std::future<RelayFault> fault;
    std::jthread puller;
  };

  RelayRack() {
    std::map<Blob, std::string> sorted;
    for (const char fill : {'a', 'b', 'c'}) {
      std::string text;
      for (int i = 0; text.size() < 600000; ++i) text += fill + std::to_string(i);
      sorted[{Digest::of(text), text.size()}] = text;
    }
    for (const auto& [blob, text] : sorted) {
      cargo.push_back(blob);
      texts.push_back(text);
    }
  }
  std::unique_ptr<Blade> blade(const char* name) const {
    return std::make_unique<Blade>(dir / name, cargo);
  }
  std::unique_ptr<Blade> seed(const char* name) const {
    for (const auto& text : texts) Store{dir / name}.add_bytes(text);
    return blade(name);
  }
  void check_filled(Blade& filled) const {
    REQUIRE(filled.outcome() == RelayFault::None);
    filled.intake.finish();
    for (std::size_t i = 0; i < cargo.size(); ++i)
      CHECK(Digest::of_file(filled.store.path_of(cargo[i].digest)) == cargo[i].digest);
  }
  static std::string spoilt(std::string text) {
    text[10] ^= 1;
    return text;
  }

  TempDir dir;
  Cargo cargo;
  Strings texts;
};

}  // namespace

TEST_CASE_METHOD(RelayRack, "relay: bytes pass down the chain before their blob is whole") {
  const auto first = blade("first");
  const auto second = blade("second");
  const auto third = blade("third");
  second->pull_from(*first);
  third->pull_from(*second);
  first->intake.add(texts[0].substr(0, 1000));
  REQUIRE(third->comes_to({0, 1000}));
  CHECK_FALSE(fs::exists(third->store.path_of(cargo[0].digest)));
  CHECK(fs::status(Intake::folder_in(dir / "third")).permissions() == fs::perms::owner_all);

  first->intake.add(texts[0].substr(1000));
  first->intake.add(texts[1]);
  first->intake.add(texts[2]);
  check_filled(*third);
  CHECK_FALSE(fs::exists(Intake::folder_in(dir / "third")));
}

TEST_CASE_METHOD(RelayRack, "relay: a blade takes only what it lacks, and none without the token") {
  const auto parent = seed("parent");
  Store{dir / "child"}.add_bytes(texts[1]);
  const auto child = blade("child");
  child->pull_from(*parent, "guess");
  CHECK(child->outcome() == RelayFault::Unreachable);
  CHECK(child->intake.receipt().received_bytes == 0);
  child->pull_from(*parent);
  check_filled(*child);
  CHECK(child->intake.receipt().received_bytes == texts[0].size() + texts[2].size());
}

TEST_CASE_METHOD(RelayRack, "relay: wrong bytes enter no store, and only their sender is blamed") {
  const auto liar = blade("liar");
  const auto middle = blade("middle");
  const auto last = blade("last");
  liar->intake.add(texts[0]);
  liar->intake.add(texts[1].substr(0, 1000));
  write_file(Intake::folder_in(dir / "liar") / cargo[1].digest.hex(),
             spoilt(texts[1].substr(0, 1000)));
  middle->pull_from(*liar);
  last->pull_from(*middle);
  REQUIRE(last->comes_to({1, 1000}));
  liar->intake.add(texts[1].substr(1000));
  CHECK(middle->outcome() == RelayFault::WrongBytes);
  CHECK(middle->intake.receipt().wants_checked);
  REQUIRE(last->comes_to({1, 0}));
  CHECK_FALSE(fs::exists(middle->store.path_of(cargo[1].digest)));
  CHECK_FALSE(fs::exists(last->store.path_of(cargo[1].digest)));

  // The second copy comes only once its holder has checked it.
  const auto honest = blade("honest");
  const auto witness = blade("witness");
  honest->intake.add(texts[0]);
  honest->intake.add(texts[1].substr(0, 5000));
  middle->pull_from(*honest);
  witness->pull_from(*honest);
  REQUIRE(witness->comes_to({1, 5000}));
  CHECK(middle->intake.receipt().next == CargoPlace{1, 0});
  honest->intake.add(texts[1].substr(5000));
  honest->intake.add(texts[2]);
  check_filled(*middle);
  check_filled(*last);
}

TEST_CASE_METHOD(RelayRack, "relay: after its parent dies, a blade goes on inside the blob") {
  auto parent = blade("parent");
  auto child = blade("child");
  child->pull_from(*parent);
  parent->intake.add(texts[0]);
  parent->intake.add(texts[1].substr(0, 400000));
  REQUIRE(child->comes_to({1, 400000}));
  parent.reset();
  CHECK(child->outcome() == RelayFault::Broken);

  child.reset();
  std::uint64_t expected_bytes = texts[1].size() - 400000 + texts[2].size();
  SECTION("in a later run") {}
  SECTION("but starts it anew when a power cut has spoilt its first part") {
    write_file(Intake::folder_in(dir / "child") / cargo[1].digest.hex(),
               spoilt(texts[1].substr(0, 400000)));
    expected_bytes += texts[1].size();
  }
  write_file(Intake::folder_in(dir / "child") / Digest::of("of another bundle").hex(), "of ano");
  child = blade("child");
  const auto other = seed("other");
  child->pull_from(*other);
  check_filled(*child);
  CHECK(child->intake.receipt().received_bytes == expected_bytes);
  CHECK_FALSE(fs::exists(Intake::folder_in(dir / "child")));
}

TEST_CASE("relay: needs travel as runs, and none may lie outside the cargo") {
  const std::vector<CargoPlace> needs{{0, 7}, {1, 0}, {2, 0}, {3, 5}, {6, 0}, {7, 0}};
  CHECK(dump(needs_to_json(needs)) == "[[[0,7],3],[[3,5],1],[[6,0],2]]");
  CHECK(needs_from_json(needs_to_json(needs), 8) == needs);
  CHECK(needs_from_json(needs_to_json({}), 8).empty());
  CHECK_THROWS_AS(needs_from_json(needs_to_json(needs), 7), std::out_of_range);
  CHECK_THROWS_AS(needs_from_json(Json::parse("[[[0,0],2],[[1,0],1]]"), 8), std::out_of_range);
}

TEST_CASE_METHOD(RelayRack, "relay: a parent whose file is cut short breaks off") {
  const auto parent = seed("parent");
  fs::resize_file(parent->store.path_of(cargo[0].digest), 100);
  const auto child = blade("child");
  child->pull_from(*parent);
  CHECK(child->outcome() == RelayFault::Broken);
}

}  // namespace airgap::test
