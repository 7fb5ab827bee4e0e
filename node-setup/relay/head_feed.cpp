#include "node-setup/relay/head_feed.hpp"

#include <algorithm>

#include "core/json.hpp"

namespace airgap {
namespace {

constexpr double kSecondsInFlight = 0.1;
constexpr std::uint64_t kLeastInFlightBytes = 256 << 10;
// Below OpenSSH's window of 2 MiB, so that a node that has stopped reading never blocks a write.
constexpr std::uint64_t kMostInFlightBytes = 1536 << 10;
constexpr std::uint64_t kLeastBatchBytes = 64 << 10;

}  // namespace

HeadFeed::HeadFeed(HeadSupply& supply, const std::vector<CargoPlace>& needs, const Receipt& start)
    : supply_(supply), needs_(needs), next_(start.next), received_before_(start.received_bytes) {}

void HeadFeed::send_more(AgentLink& link, const Receipt& latest) {
  const std::uint64_t received = latest.received_bytes - received_before_;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started_;
  const auto window =
      std::clamp(static_cast<std::uint64_t>(static_cast<double>(received) * kSecondsInFlight /
                                            std::max(elapsed.count(), kSecondsInFlight)),
                 kLeastInFlightBytes, kMostInFlightBytes);
  if (received == sent_bytes_) header_bytes_ = 0;
  const std::uint64_t batch = std::max(kLeastBatchBytes, window / 4);
  while (next_.index < supply_.cargo().size() && sent_bytes_ + batch <= received + window &&
         header_bytes_ < kMostInFlightBytes / 4) {
    link.send(next_pieces(batch));
  }
}

// Returns the pieces as one string, so that small blobs share SSH packets.
std::string HeadFeed::next_pieces(std::uint64_t most_bytes) {
  const Cargo& cargo = supply_.cargo();
  std::string pieces;
  while (next_.index < cargo.size() && pieces.size() < most_bytes) {
    const std::uint64_t left = cargo[next_.index].size_bytes - next_.offset;
    const std::uint64_t size_bytes = std::min(left, most_bytes - pieces.size());
    const std::string header = dump(encode(Piece{next_, size_bytes})) + "\n";
    pieces += header;
    if (size_bytes < 4 * header.size()) header_bytes_ += header.size();
    supply_.read(next_, size_bytes, [&](std::string_view bytes) { pieces += bytes; });
    sent_bytes_ += size_bytes;
    next_.offset += size_bytes;
    if (size_bytes < left) continue;
    const auto later = std::ranges::upper_bound(needs_, next_.index, {}, &CargoPlace::index);
    next_ = later != needs_.end() ? *later : CargoPlace{cargo.size(), 0};
  }
  return pieces;
}

}  // namespace airgap
