#pragma once

#include <atomic>
#include <future>

#include "core/messages.hpp"
#include "protocol/relay.hpp"
#include "wheelhouse/relay/peer.hpp"

namespace airgap {

// This node's part of the relay. It serves its peers until destroyed.
class Receiver {
 public:
  Receiver(const fs::path& store_dir, Cargo cargo, std::string token)
      : intake_(store_dir, std::move(cargo)), token_(std::move(token)) {}

  const Intake& intake() const { return intake_; }
  // Takes a free port when that one is in use. Returns the port, or 0 when it cannot listen.
  std::uint16_t listen(Endpoint endpoint);

  // Answers ReceiveBlobs. On return, all blobs are in the store.
  void receive(Messages& messages, std::chrono::milliseconds interval);

 private:
  void obey(const SourceOrder& order);
  void take_piece(Messages& messages, CargoPlace at, std::uint64_t size_bytes);

  Intake intake_;
  std::string token_;
  std::unique_ptr<HttpServer> server_;
  std::uint64_t order_ = 0;
  bool is_fed_ = false;                      // The head is the current source.
  std::optional<std::size_t> fed_start_of_;  // The last blob whose first byte the head sent.
  std::atomic<RelayFault> fault_ = RelayFault::None;
  std::future<void> pulled_;
  std::jthread puller_;
};

}  // namespace airgap
