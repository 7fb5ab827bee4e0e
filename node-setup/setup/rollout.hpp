#pragma once

#include "core/error.hpp"
#include "core/gzip.hpp"
#include "node-setup/inventory.hpp"
#include "node-setup/link/connector.hpp"
#include "protocol/setup.hpp"
#include "settings/wishes.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/misses.hpp"

namespace airgap {

// The machines to work on: the selected nodes or, with a root, the one system mounted there.
struct Fleet {
  std::vector<Node> nodes;
  std::vector<bool> selected;
  std::optional<fs::path> root;
  std::shared_ptr<Connector> connector;
  PublicKeys trust;  // When there are any, each agent checks the bundle's signature too.
  std::uint16_t relay_port = kDefaultRelayPort;  // With 0, the head sends each node its own copy.
};

struct Assignment {
  Wishes wishes;  // Those that all nodes share.
  const BundleFile* bundle = nullptr;
  bool use_installed = false;  // With no bundle at hand, judge a blade by the one that it has.

  bool verify = false;  // A status hashes the store.
  // For a status without --bundle: when the default bundle's file was written. If the rack switched
  // to another bundle after that, such as a delta, status compares with the later bundle.
  std::optional<std::uint64_t> bundle_time_ms;

  struct Shipment {
    explicit Shipment(const BundleFile& of)
        : id(of.id()), signature(of.signature()), manifest(of.manifest_text()) {}
    Digest id;
    std::string signature;
    LazyGzip manifest;
  };
  // Worked out once for all nodes.
  std::shared_ptr<const Shipment> shipment =
      bundle != nullptr ? std::make_shared<Shipment>(*bundle) : nullptr;
};

inline constexpr const char* kLostMissesNote =
    "its log of misses is full, so some are not listed; the next new bundle empties it";

struct NodeReport {
  std::string host, hostname;
  bool is_head = false;
  std::optional<Error> error;

  std::vector<Change> changes;  // Made, or still to make.
  bool changes_made = false;
  std::size_t blob_count = 0;  // Sent, or still to send.
  std::uint64_t blob_bytes = 0;
  std::uint64_t bytes_from_head = 0, bytes_from_peers = 0, dropped_bytes = 0;
  bool unfinished = false, lacks_bundle = false;
  Strings notes;
  Findings faults;  // The proofs that failed.
  Strings damaged;  // Corrupt blobs that were removed from its store.

  std::string generation;
  std::string later_generation;  // The rack's bundle, if it has replaced the given one.
  std::optional<FileLimit> login_limit, service_limit;
  std::vector<Miss> misses;
  bool lost_misses = false;  // The node's log of misses is full.
  Strings packages_left, pods_with_old_limits, unbundled_system_images;

  bool differs() const {
    return !changes.empty() || blob_count > 0 || unfinished || lacks_bundle || !damaged.empty() ||
           is_behind();
  }
  bool is_behind() const { return !later_generation.empty() && generation != later_generation; }
};
using Reports = std::vector<NodeReport>;

// Each works on all machines at once. One that fails gets an error in its report, and stops no
// other.
Reports set_up_nodes(const Fleet& fleet, const Assignment& assignment, Progress& progress);
Reports preview_setup(const Fleet& fleet, const Assignment& assignment, Progress& progress);
Reports read_status(const Fleet& fleet, const Assignment& assignment, Progress& progress);
Reports read_misses(const Fleet& fleet, Progress& progress);
// Undoes every setup, and deletes the store and all else of ours.
Reports remove_from_nodes(const Fleet& fleet, const Wishes& wishes, const RollBack& choices,
                          Progress& progress);

// The newest setup on the nodes that answer.
struct RollbackPlan {
  std::uint64_t run = 0;  // The head's time at its start, in ms.
  Strings hosts;
  Strings silent_hosts;  // They may have a newer setup, which is the one to roll back.
};
// `approve` is asked before anything changes, if there is a setup to undo.
Reports roll_back_nodes(const Fleet& fleet, const RollBack& choices,
                        const std::function<bool(const RollbackPlan&)>& approve,
                        Progress& progress);

}  // namespace airgap
