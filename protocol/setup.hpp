#pragma once

#include "protocol/node.hpp"
#include "settings/engine/apply.hpp"
#include "settings/wishes.hpp"
#include "wheelhouse/bundle/signature.hpp"
#include "wheelhouse/mirror/misses.hpp"

// The requests of setup, status and rollback, in the order in which they come.

namespace airgap {

struct FindManifest {
  static constexpr const char* kName = "find-manifest";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = bool;  // Whether the store has it. If not, Assess sends it.
  std::string store_dir;
  Digest id;
};
AIRGAP_WIRE_FIELDS(FindManifest, store_dir, id)

struct Assessment {
  std::vector<Change> changes;
  Risk risk = Risk::None;
  Strings notes;
  std::vector<std::size_t> missing_blobs;  // Indexes into the manifest's sorted blobs.
  std::uint64_t missing_bytes = 0;
  std::string installed_generation;
  std::uint64_t replaced_by_run = 0;  // The run that replaced this bundle on the node, or 0.
  bool has_other_store = false;       // An old store is still to be freed.
  bool lacks_bundle = false;
  bool unfinished = false;  // A setup or rollback was cut short, and is not undone yet.
};
AIRGAP_WIRE_FIELDS(Assessment, changes, risk, notes, missing_blobs, missing_bytes,
                   installed_generation, replaced_by_run, has_other_store, lacks_bundle, unfinished)

// Only a setup may lead to a change.
enum class Purpose : std::uint8_t { Setup, DryRun, Status };

struct Assess {
  static constexpr const char* kName = "assess-node";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Assessment;
  Purpose purpose = Purpose::Status;
  Wishes wishes;
  std::int64_t head_time_ms = 0;
  bool use_installed = false;  // With no bundle at hand, judge the node by the one that it has.
  PublicKeys trust;
  std::string signature;
  std::uint64_t manifest_bytes = 0;  // 0 with no bundle.
  std::uint64_t packed_bytes = 0;    // That many follow: the manifest, through gzip.
};
AIRGAP_WIRE_FIELDS(Assess, purpose, wishes, head_time_ms, use_installed, trust, signature,
                   manifest_bytes, packed_bytes)

// Starts what can be done while the blobs arrive.
struct PrepareSetup {
  static constexpr const char* kName = "prepare-setup";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = NoFields;
  std::uint64_t run = 0;
  bool on_probation = false;
};
AIRGAP_WIRE_FIELDS(PrepareSetup, run, on_probation)

// Once the store has the blobs: adds the manifest and the agent.
struct StageBundle : NoFields {
  static constexpr const char* kName = "stage-bundle";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = NoFields;
};

struct Apply {
  static constexpr const char* kName = "apply-changes";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = std::string;  // The bundle that the mirror then serves.
  std::uint64_t run = 0;
  bool on_probation = false;  // The node undoes the changes unless ConfirmSetup follows.
};
AIRGAP_WIRE_FIELDS(Apply, run, on_probation)

struct ConfirmSetup : NoFields {
  static constexpr const char* kName = "confirm-setup";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = NoFields;
};

struct Dropped {
  std::uint64_t size_bytes = 0;
  std::string fault;  // It does not fail the setup, which is complete by then.
};
AIRGAP_WIRE_FIELDS(Dropped, size_bytes, fault)

struct DropOldContent : NoFields {
  static constexpr const char* kName = "drop-old-content";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Dropped;
};

struct Prove {
  static constexpr const char* kName = "prove-settings";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Proofs;
  Login login;
};
AIRGAP_WIRE_FIELDS(Prove, login)

// Hashes the blobs of the bundle that the node was assessed for.
struct RemoveDamagedBlobs : NoFields {
  static constexpr const char* kName = "remove-damaged-blobs";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Strings;  // The labels of the removed blobs.
};

AIRGAP_WIRE_FIELDS(LoggedMisses, misses, is_full)

struct ReadMisses : NoFields {
  static constexpr const char* kName = "read-misses";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = LoggedMisses;
};

AIRGAP_WIRE_FIELDS(Undone, found_setup, changes, packages_left, notes, failures)

// Undoes the last setup.
struct RollBack {
  static constexpr const char* kName = "roll-back";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Undone;
  bool keep_edited = false;
  bool without_bundle = false;       // Proceed even if the earlier bundle is gone.
  std::optional<std::uint64_t> run;  // If set, must be the node's last run.
};
AIRGAP_WIRE_FIELDS(RollBack, keep_edited, without_bundle, run)

// Undoes every setup, and deletes the store and all else of ours.
struct RemoveAll {
  static constexpr const char* kName = "remove-all";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = Undone;
  bool keep_edited = false;
  std::string store_dir;
};
AIRGAP_WIRE_FIELDS(RemoveAll, keep_edited, store_dir)

}  // namespace airgap
