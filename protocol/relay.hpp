#pragma once

#include "protocol/message.hpp"
#include "wheelhouse/relay/receipt.hpp"

// The requests that bring a bundle's blobs to a node.

namespace airgap {

struct RelayEntry {
  std::uint16_t port = 0;  // 0 when it serves no peer.
  Json needs;              // As needs_to_json writes them.
  Receipt receipt;
};
AIRGAP_WIRE_FIELDS(RelayEntry, port, needs, receipt)

struct JoinRelay {
  static constexpr const char* kName = "join-relay";
  static constexpr auto kLongestSilence = kSlowAnswer;
  using Reply = RelayEntry;
  std::string token;
  std::uint16_t port = 0;
};
AIRGAP_WIRE_FIELDS(JoinRelay, token, port)

// Until EndCopy, the head sends SourceOrder and Piece, and the node sends CopyProgress at each
// interval and at each event.
struct ReceiveBlobs {
  static constexpr const char* kName = "receive-blobs";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = NoFields;
  std::int64_t interval_ms = 0;
};
AIRGAP_WIRE_FIELDS(ReceiveBlobs, interval_ms)

struct SourceOrder {
  static constexpr const char* kName = "source-order";
  std::uint64_t number = 0;
  std::optional<Endpoint> parent;  // Absent: take what the head sends.
};
AIRGAP_WIRE_FIELDS(SourceOrder, number, parent)

// Its bytes follow.
struct Piece {
  static constexpr const char* kName = "piece";
  CargoPlace at;
  std::uint64_t bytes = 0;
};
AIRGAP_WIRE_FIELDS(Piece, at, bytes)

struct CopyProgress {
  static constexpr const char* kName = "copied";
  Receipt receipt;
  std::uint64_t order = 0;  // The number of the last SourceOrder received.
  RelayFault fault = RelayFault::None;
};
AIRGAP_WIRE_FIELDS(CopyProgress, receipt, order, fault)

// The node flushes its disk, and then answers ReceiveBlobs.
struct EndCopy : NoFields {
  static constexpr const char* kName = "end-copy";
  static constexpr auto kLongestSilence = kSlowAnswer;
};

// With these two, the head borrows from a node's store what a delta leaves out.
struct FindBlobs {
  static constexpr const char* kName = "find-blobs";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = std::vector<bool>;
  std::string store_dir;
  std::vector<Blob> blobs;
};
AIRGAP_WIRE_FIELDS(FindBlobs, store_dir, blobs)

struct LendBytes {
  static constexpr const char* kName = "lend-bytes";
  static constexpr auto kLongestSilence = kQuickAnswer;
  using Reply = NoFields;  // After RawBytes.
  std::string store_dir;
  Digest digest;
  std::uint64_t offset = 0, size_bytes = 0;
};
AIRGAP_WIRE_FIELDS(LendBytes, store_dir, digest, offset, size_bytes)

}  // namespace airgap
