#include "agent/setup/setup_run.hpp"

#include <fmt/format.h>

#include <fstream>

#include "agent/cluster/pods.hpp"
#include "agent/doctor/probes.hpp"
#include "agent/proofs/proofs.hpp"
#include "agent/setup/checks.hpp"
#include "agent/setup/debs.hpp"
#include "agent/setup/gather.hpp"
#include "agent/setup/probation.hpp"
#include "agent/setup/removal.hpp"
#include "agent/setup/undo.hpp"
#include "agent/store/damage.hpp"
#include "agent/store/history.hpp"
#include "agent/store/retention.hpp"
#include "core/gzip.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/paths.hpp"
#include "settings/plan.hpp"
#include "wheelhouse/bundle/signature.hpp"

namespace airgap {

Fd SetupRun::take_lock() {
  return take_machine_lock(tree_.root(),
                           [this] { announce("waiting for an interrupted run to end"); });
}

// Held until the session ends. It times out, as sshd may take hours to notice a dead head.
void SetupRun::lock() {
  if (lock_) return;
  lock_ = take_lock();
  if (live_) head_watch_.emplace();
  stream_.end_after_silence(kLongestHeadSilence);
}

void SetupRun::announce(const std::string& doing) try {
  announced_ = std::chrono::steady_clock::now();
  messages_.send(encode(Doing{doing}));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work goes on without the head.
}

// Call only after real progress, so that the head can tell a slow node from one that hangs.
void SetupRun::tell_of_progress() {
  if (std::chrono::steady_clock::now() - announced_ > std::chrono::seconds{10}) announce("");
}

Undone SetupRun::undo(OnEdited on_edited) {
  on_probation_ = false;
  Undone undone = undo_setup(tree_, machine(), on_edited);
  if (live_) renew_sshd_after(undone);
  return undone;
}

Undone SetupRun::answer(const RollBack& request) {
  lock();
  if (request.run && request.run != Journal{tree_}.last_run()) {
    throw Error{Code::Busy, "nothing was rolled back, as another run has changed it meanwhile",
                "run the same command again"};
  }
  // Rollback is not given keep_free, and only puts back what that disk had before.
  const CopyTerms terms{.on_progress = supplies_.on_progress};
  try {
    fill_store_for_rollback(tree_, terms);
  } catch (Error& error) {
    error.remedy += "; or add --without-bundle to roll back all the same and stop the mirror";
    if (!request.without_bundle) throw;
  }
  const auto dropped = dropped_bundle_of_rollback(tree_);
  if (dropped && !request.without_bundle) {
    throw Error{Code::BundleIncomplete,
                fmt::format("nothing was rolled back: that would bring back the bundle {}, but a "
                            "node keeps only its last two",
                            dropped->substr(0, 12)),
                "install that bundle with 'node setup --bundle FILE', or add --without-bundle to "
                "roll back all the same and stop the mirror"};
  }
  Undone undone = undo(request.keep_edited ? OnEdited::Keep : OnEdited::Refuse);
  if (!undone.found_setup) return undone;
  if (serves_dropped_bundle(tree_))
    undone.notes.emplace_back("its mirror has no bundle until the next 'node setup'");
  std::ranges::move(restore_dropped_folders(tree_), std::back_inserter(undone.notes));
  try {
    free_other_stores(tree_, terms);
  } catch (const std::exception& failure) {
    undone.notes.push_back(std::string{"the other store was not freed: "} + failure.what());
  }
  return undone;
}

// Adds only missing packages: an upgrade could kill a runtime's pods, or restart sshd.
void SetupRun::add_absent_debs() {
  Wishes& wishes = supplies_.wishes;
  Strings needed = wishes.is_head ? wishes.head_apt : Strings{};
  if (joins_our_cluster({.tree = tree_}, wishes)) {
    // Docker's containerd package and the upstream release come with their own runc.
    const bool has_runtime =
        tree_.exists("/usr/local/bin/containerd") ||
        (tree_.exists("/usr/bin/containerd") && !is_half_installed("containerd", tree_));
    for (const std::string name : kClusterDebs) {
      if (!has_runtime || (name != "containerd" && name != "runc")) needed.push_back(name);
    }
  }
  for (const auto& name : absent_debs(needed, tree_)) add_once(wishes.install_apt, name);
}

bool SetupRun::answer(const FindManifest& request) {
  content_ = Content::stored(tree_, request.store_dir, request.id);
  return content_.has_value();
}

void SetupRun::receive_wishes(const Assess& request) {
  supplies_.clock_skew = skew_from(request.head_time_ms);
  supplies_.wishes = request.wishes;
  add_absent_debs();
  std::string packed;
  messages_.receive_bytes(request.packed_bytes, [&](std::string_view bytes) { packed += bytes; });
  const PublicKeys& trusted = request.trust;
  const auto require_trusted = [&](const std::string& manifest) {
    require_signed(manifest, request.signature, trusted, "the bundle");
  };
  if (!packed.empty()) {
    std::string manifest = gunzip(std::exchange(packed, {}), request.manifest_bytes);
    if (!trusted.empty()) require_trusted(manifest);
    content_.emplace(tree_, supplies_.wishes.store_dir, std::move(manifest));
  } else if (content_ && !trusted.empty()) {
    require_trusted(read_file(content_->store().path_of(content_->generation())));
  } else if (request.use_installed && request.manifest_bytes == 0) {
    content_ = Content::installed(tree_);
  }
  supplies_.content = content_ ? &*content_ : nullptr;
}

Facts SetupRun::gather_facts(Strings& notes, bool records_misses) const {
  Facts facts{.tree = tree_};
  if (live_) {
    gather_live_facts(facts);
    facts.clock_skew_s = std::chrono::round<std::chrono::seconds>(supplies_.clock_skew).count();
  }
  if (!content_) return facts;
  // A head of another OS can still serve the bundle, and run its runtime.
  Target target = content_->manifest().target;
  const bool foreign_head = supplies_.wishes.is_head && target.os != this_os();
  if (foreign_head) target.os = this_os();
  check_target(facts, target);
  facts.offer = content_->offer();
  if (live_) gather_image_facts(facts);
  if (const auto config = installed_mirror_config(tree_);
      config && facts.active_units.contains(kMirrorUnit))
    facts.mirror_is_stuck =
        mirror_health({"127.0.0.1", config->port}) != "ok " + config->generation;
  if (const Strings& wished = supplies_.wishes.install_apt; live_ && !wished.empty()) {
    if (foreign_head) {
      notes.push_back("the bundle's debs are for another OS; install these with its own apt: " +
                      join(wished, " "));
    } else if (!are_installed_as_bundled(*content_, wished, tree_)) {
      facts.debs_to_install = BundledDebs{*content_}.simulate(wished, records_misses);
    }
  }
  return facts;
}

Assessment SetupRun::answer(const Assess& request) {
  receive_wishes(request);
  const Wishes& wishes = supplies_.wishes;
  const Purpose purpose = request.purpose;
  Assessment found{.unfinished = Journal{tree_}.pending().has_value()};
  if (purpose == Purpose::Setup) {
    lock();
    if (Journal{tree_}.pending()) {
      announce("undoing a setup that was cut short");
      found.notes = undo(OnEdited::Keep).notes;
      found.notes.emplace_back("an earlier run was cut short; its changes were undone first");
    }
    found.unfinished = false;
  }

  const Facts& facts = facts_ = gather_facts(found.notes, purpose == Purpose::Setup);
  Plan plan = make_plan(facts, wishes);
  if (purpose != Purpose::Status) {
    if (live_) check_servers(wishes);
    if (live_ && content_) check_mirror_port(facts, wishes);
    if (content_) check_store(facts, wishes);
    if (content_) check_disk_space(facts, wishes, *content_, plan.changes);
  }
  found.risk = plan.risk;
  found.changes = changes_ = std::move(plan.changes);
  found.notes.insert(found.notes.end(), plan.notes.begin(), plan.notes.end());
  if (content_) {
    found.missing_blobs = content_->missing_blobs();
    found.missing_bytes = content_->missing_bytes();
  }
  found.lacks_bundle = !content_ && request.use_installed;
  found.installed_generation = installed_generation();
  if (content_) {
    found.replaced_by_run = run_that_replaced(tree_, content_->generation());
    found.has_other_store = listed_stores(tree_).size() > 1;
  }
  return found;
}

std::string SetupRun::installed_generation() const {
  return installed_mirror_config(tree_).value_or(MirrorConfig{}).generation;
}

RelayEntry SetupRun::answer(const JoinRelay& request) {
  lock();
  if (!content_) throw std::logic_error{"there is no bundle to relay"};
  list_store(tree_, supplies_.wishes.store_dir);
  const std::string& address = supplies_.wishes.address;
  const std::uint16_t port = request.port;
  Receiver& receiver =
      receiver_.emplace(tree_.locate(supplies_.wishes.store_dir), content_->cargo(), request.token);
  const bool listens = port != 0 && !address.empty();
  return {listens ? receiver.listen({address, port}) : std::uint16_t{0},
          needs_to_json(receiver.intake().needs()), receiver.intake().receipt()};
}

// Runs during the copy to save time, and so that a resumed run finds the agent installed.
void SetupRun::answer(const PrepareSetup& request) {
  lock();
  const std::uint64_t run = request.run;
  is_guarded_ = live_ && request.on_probation;
  prepared_ = std::async(std::launch::async, [this, run, guarded = is_guarded_] {
    install_agent(tree_);
    if (guarded) start_guard(run);
  });
}

void SetupRun::answer(const ReceiveBlobs& request) {
  if (!receiver_) throw std::logic_error{"this node has not joined the relay"};
  receiver_->receive(messages_, std::chrono::milliseconds{request.interval_ms});
}

void SetupRun::answer(const StageBundle& /*request*/) {
  lock();
  if (prepared_.valid()) {
    prepared_.get();
  } else if (content_ || (live_ && !changes_.empty())) {
    install_agent(tree_);
  }
  if (!content_) return;
  list_store(tree_, supplies_.wishes.store_dir);
  content_->store().remove_partial_files();
  content_->store_manifest();
}

// The old bundle's misses do not apply to the new one. The log of misses is emptied just before the
// mirror switches bundles, and no later, because the installs that follow may log new misses.
void SetupRun::make_changes(Journal& journal, bool on_probation) {
  const bool is_new_bundle = content_ && content_->generation().hex() != installed_generation();
  std::string old_misses;
  const auto forget_misses = [&] {
    if (is_new_bundle) old_misses = tree_.text(kMissLogPath);
    if (!old_misses.empty()) fs::resize_file(tree_.locate(kMissLogPath), 0);
  };
  try {
    apply_on_probation(changes_, journal, machine(), [&](const Change& change) {
      // Stop early: with no head to confirm the setup, it would be undone anyway.
      if (on_probation && head_watch_ && head_watch_->head_is_gone())
        throw Error{Code::Interrupted, "the head is gone", "run the same command again"};
      const auto* step = std::get_if<ActionChange>(&change.what);
      if (step == nullptr) return;
      announce(summary_of(change));
      if (step->action.verb == Verb::StartMirror) forget_misses();
    });
  } catch (const std::exception&) {
    if (!old_misses.empty()) std::ofstream{tree_.locate(kMissLogPath), std::ios::app} << old_misses;
    throw;
  }
  if (!live_) forget_misses();
}

std::string SetupRun::answer(const Apply& request) {
  lock();
  const std::uint64_t run = request.run;
  const bool on_probation = request.on_probation;
  if (live_ && on_probation && !is_guarded_) start_guard(run);
  Journal journal = Journal{tree_}.for_run(run);
  if (live_ && on_probation) arm_undo_at_boot();
  make_changes(journal, on_probation);
  on_probation_ = true;
  if (!on_probation) answer(ConfirmSetup{});
  return installed_generation();
}

void SetupRun::answer(const ConfirmSetup& /*request*/) {
  if (!std::exchange(on_probation_, false)) return;
  Journal{tree_}.commit();
  disarm_undo_at_boot(tree_);
}

Proofs SetupRun::answer(const Prove& request) {
  if (!live_) return prove_by_files(facts_, supplies_.wishes);
  if (!changes_.empty()) gather_live_facts(facts_);
  // Turning a setting off may have removed the name by which the earlier check found a server.
  if (!changes_.empty() && !supplies_.wishes.turned_off.empty()) check_servers(supplies_.wishes);
  Prover prover{facts_, supplies_.wishes};
  prove_settings(prover, request.login);
  return prover.proofs;
}

void SetupRun::undo_unconfirmed() {
  if (on_probation_) undo(OnEdited::Keep);
  if (lock_ && live_) disarm_undo_at_boot(tree_);  // After a change that failed, and was undone.
}

Undone SetupRun::answer(const RemoveAll& request) {
  lock();
  std::set<std::string> stores = known_stores(tree_);
  stores.insert(request.store_dir);
  Undone all;
  for (std::size_t count = 0;; ++count) {
    const auto next = [&] { return undo(request.keep_edited ? OnEdited::Keep : OnEdited::Refuse); };
    const Undone one =
        count == 0 ? next()
                   : with_context(
                         "going on from " + count_of(count, "later setup") + ", now undone", next);
    if (!one.found_setup) break;
    all.changes.insert(all.changes.end(), one.changes.begin(), one.changes.end());
    for (const auto& name : one.packages_left) add_once(all.packages_left, name);
    for (const auto& note : one.notes) add_once(all.notes, note);
    all.failures = one.failures;  // Only the last undo's failures still matter.
  }
  all.found_setup = remove_own_files(tree_, stores) || !all.changes.empty();
  return all;
}

Dropped SetupRun::answer(const DropOldContent& /*request*/) try {
  lock();
  if (!content_) return {};
  const Wishes& wishes = supplies_.wishes;
  const std::uint64_t dropped_bytes = drop_old_content(tree_, *content_);
  const CopyTerms terms{reserve_bytes(facts_, wishes, tree_.locate(wishes.store_dir)),
                        supplies_.on_progress};
  return {dropped_bytes + free_other_stores(tree_, terms)};
} catch (const std::exception& failure) {
  const Error error = as_error(failure);
  return {.fault = error.cause + "; " + error.remedy};
}

Strings SetupRun::answer(const RemoveDamagedBlobs& /*request*/) {
  lock();
  return content_ ? remove_damaged_blobs(tree_, *content_, supplies_.on_progress) : Strings{};
}

}  // namespace airgap
