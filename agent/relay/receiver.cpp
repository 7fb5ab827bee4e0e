#include "agent/relay/receiver.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

// The head sends only a little beyond the last receipt, so receipts must be frequent.
constexpr std::uint64_t kFedBytesPerReceipt = 64 << 10;

}  // namespace

std::uint16_t Receiver::listen(Endpoint endpoint) {
  for (;; endpoint.port = 0) {
    try {
      server_ = serve_relay(intake_, endpoint, token_);
      return server_->endpoint().port;
    } catch (const Error&) {
      if (endpoint.port == 0) return 0;
    }
  }
}

void Receiver::obey(const SourceOrder& order) {
  puller_ = {};
  if (pulled_.valid()) pulled_.get();
  order_ = order.number;
  fault_ = RelayFault::None;
  fed_start_of_.reset();
  is_fed_ = !order.parent;
  if (!order.parent) return;
  std::packaged_task<void(std::stop_token)> pull{
      [this, parent = *order.parent](const std::stop_token& stop) {
        fault_ = pull_from_peer(intake_, parent, token_, stop);
      }};
  pulled_ = pull.get_future();
  puller_ = std::jthread{std::move(pull)};
}

void Receiver::take_piece(Messages& messages, CargoPlace at, std::uint64_t size_bytes) {
  // After a fault, pieces that were still in flight are discarded.
  const bool fits = is_fed_ && fault_ == RelayFault::None && at == intake_.receipt().next;
  if (fits && at.offset == 0) fed_start_of_ = at.index;
  const bool fed_whole = fed_start_of_ == at.index;
  messages.receive_bytes(size_bytes, [&](std::string_view bytes) {
    if (fits && intake_.add(bytes) == BlobState::Wrong)
      fault_ = fed_whole ? RelayFault::WrongBytes : RelayFault::BadStart;
  });
}

void Receiver::receive(Messages& messages, std::chrono::milliseconds interval) {
  using Clock = std::chrono::steady_clock;
  auto heard = Clock::now();
  auto told = heard;
  std::tuple<std::uint64_t, RelayFault, bool> told_events{};
  std::uint64_t told_bytes = 0;
  for (;;) {
    if (messages.wait_for_input(40ms) || Clock::now() - heard > kLongestHeadSilence) {
      const auto line = messages.wait_for_input(0ms) ? messages.receive_line() : std::nullopt;
      if (!line) throw Error{Code::AgentFailed, "the head is gone", "run the same command again"};
      heard = Clock::now();
      const Json message = Json::parse(*line);
      if (decode<EndCopy>(message)) break;
      if (const auto order = decode<SourceOrder>(message)) obey(*order);
      if (const auto piece = decode<Piece>(message)) take_piece(messages, piece->at, piece->bytes);
    }
    if (pulled_.valid() && pulled_.wait_for(0s) == std::future_status::ready) pulled_.get();

    const RelayFault fault = fault_;
    const Receipt receipt = intake_.receipt();
    const std::tuple events{order_, fault, receipt.missing_bytes == 0};
    if (events != told_events || Clock::now() - told >= interval ||
        (is_fed_ && receipt.received_bytes - told_bytes >= kFedBytesPerReceipt)) {
      messages.send(encode(CopyProgress{receipt, order_, fault}));
      told = Clock::now();
      told_events = events;
      told_bytes = receipt.received_bytes;
    }
  }
  puller_ = {};
  intake_.finish();
}

}  // namespace airgap
