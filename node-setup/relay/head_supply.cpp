#include "node-setup/relay/head_supply.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/interrupt.hpp"

namespace airgap {
namespace {

constexpr const char* kBringTheBase =
    "first set up the bundle that this delta was made since, or make a full bundle without --since";

}  // namespace

HeadSupply::HeadSupply(FleetSession& sessions, const Assignment& assignment)
    : sessions_(sessions),
      bundle_(*assignment.bundle),
      store_dir_(assignment.wishes.store_dir),
      cargo_(cargo_of(bundle_.manifest().blobs())) {
  std::set<std::size_t> to_borrow;
  for (const NodeSession& session : sessions.all()) {
    if (session.report.error) continue;
    for (const std::size_t index : session.missing_blobs()) {
      if (cargo_.at(index).size_bytes > 0 && !bundle_.open(cargo_[index].digest))
        to_borrow.insert(index);
    }
  }
  std::set<std::size_t> lost = to_borrow;
  Strings unasked;
  for (const NodeSession& session : sessions.all()) {
    if (session.report.error) {
      unasked.push_back(session.report.host);
      continue;
    }
    Lender lender{session.node()};
    std::ranges::set_difference(to_borrow, session.missing_blobs(),
                                std::inserter(lender.holds, lender.holds.end()));
    std::erase_if(lost, [&](std::size_t index) { return lender.holds.contains(index); });
    constexpr std::size_t kEnoughLenders = 4;
    if (!lender.holds.empty() && (lenders_.size() < kEnoughLenders ||
                                  !std::ranges::includes(lenders_[0].holds, lender.holds))) {
      lenders_.push_back(std::move(lender));
    }
  }
  const auto idle_nodes = sessions.idle_nodes();
  if (!lost.empty()) sessions.keep_alive_during([&] { ask_idle_nodes(idle_nodes, lost); });
  if (lost.empty()) return;
  throw Error{
      Code::BundleIncomplete,
      fmt::format(
          "nothing was changed: '{}' is a delta, and of what it leaves out, no node has {}{}",
          bundle_.path().string(), names_of(lost),
          unasked.empty() ? "" : "\nthese nodes failed: " + join(unasked, ", ")),
      kBringTheBase};
}

void HeadSupply::ask_idle_nodes(const std::vector<const Node*>& nodes,
                                std::set<std::size_t>& lost) {
  for (const Node* node : nodes) {
    if (lost.empty()) return;
    const std::vector<std::size_t> wanted{lost.begin(), lost.end()};
    FindBlobs request{store_dir_};
    for (const std::size_t index : wanted) request.blobs.push_back(cargo_[index]);
    try {
      Lender lender{node, {}, sessions_.open_second_session(*node)};
      const std::vector<bool> held = lender.session->ask(request);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (i < held.size() && held[i] && lost.erase(wanted[i]) > 0) lender.holds.insert(wanted[i]);
      }
      if (!lender.holds.empty()) lenders_.push_back(std::move(lender));
    } catch (const Error&) {
      throw_if_interrupted();
    }
  }
}

std::string HeadSupply::names_of(const std::set<std::size_t>& indexes) const {
  std::set<Blob> blobs;
  for (const std::size_t index : indexes) blobs.insert(cargo_[index]);
  return bundle_.list_of(blobs);
}

HeadSupply::Lender& HeadSupply::lender_of(std::size_t index) {
  const auto found = std::ranges::find_if(
      lenders_, [&](const Lender& lender) { return lender.holds.contains(index); });
  if (found != lenders_.end()) return *found;
  throw Error{
      Code::BundleIncomplete,
      "of what the delta leaves out, no node could lend a sound copy of " + names_of({index}),
      kBringTheBase};
}

void HeadSupply::read(CargoPlace from, std::uint64_t size_bytes, const ByteSink& sink) {
  const Blob& blob = cargo_.at(from.index);
  if (const auto opened = bundle_.open(blob.digest))
    return opened->slice(from.offset, size_bytes).read(sink);
  const std::scoped_lock lock{lending_};
  for (;;) {
    Lender& lender = lender_of(from.index);
    try {
      if (!lender.session) lender.session = sessions_.open_second_session(*lender.node);
      return sink(lender.session->link().fetch({store_dir_, blob.digest, from.offset, size_bytes}));
    } catch (const Error&) {
      throw_if_interrupted();
      lender.holds.clear();
    }
  }
}

bool HeadSupply::distrust(std::size_t index) {
  const Blob& blob = cargo_.at(index);
  const auto opened = bundle_.open(blob.digest);
  if (!opened) {
    const std::scoped_lock lock{lending_};
    lender_of(index).holds.erase(index);
    return true;
  }
  if (opened->digest() != blob.digest) {
    const std::scoped_lock lock{damage_mutex_};
    damage_ = Error{Code::HashMismatch,
                    fmt::format("'{}' has the wrong bytes in {}{}", bundle_.path().string(),
                                names_of({index}), bundle_.members().blame_parts()),
                    "check the bundle with 'sky-airgap verify', and copy or make it again"};
  }
  require_sound();
  return false;
}

void HeadSupply::require_sound() const {
  const std::scoped_lock lock{damage_mutex_};
  if (damage_) throw Error{*damage_};
}

}  // namespace airgap
