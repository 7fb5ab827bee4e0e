#include "node-setup/relay/delivery.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "node-setup/relay/head_feed.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

constexpr int kMostBadCopiesFromHead = 3;

std::chrono::steady_clock::time_point relay_now() { return std::chrono::steady_clock::now(); }

std::string new_relay_token() {
  std::array<char, 32> bytes{};
  const Fd source = open_file("/dev/urandom", O_RDONLY);
  return to_hex({bytes.data(), read_some(source.get(), bytes, "/dev/urandom")});
}

std::string rate_text(double bytes_per_second) {
  return human_size(static_cast<std::uint64_t>(bytes_per_second)) + "/s";
}

}  // namespace

// The copy to one node. Passes the node's receipts to the chain, and the chain's choice of source
// to the node.
class Delivery::NodeTransfer {
 public:
  NodeTransfer(Delivery& delivery, std::size_t number)
      : delivery_(delivery),
        number_(number),
        recipient_(delivery.recipients_[number]),
        session_(*recipient_.session),
        link_(session_.link()) {}

  void run() {
    session_.step("copying " + count_of(session_.report.blob_count, "file"), least_missing_bytes_);
    const auto interval = with_chain([](Chain& chain) { return chain.receipt_interval(); });
    link_.begin(ReceiveBlobs{interval.count()});
    while (recipient_.receipt.missing_bytes > 0) {
      throw_if_interrupted();
      delivery_.supply_.require_sound();
      const Chain::Source source = with_chain([&](Chain& chain) {
        chain.review(relay_now());
        return chain.source_of(number_);
      });
      if (source != source_) give_order(source);
      if (feed_) feed_->send_more(link_, recipient_.receipt);
      listen();
    }
    session_.step("flushing its disk");
    link_.begin(EndCopy{});
    link_.await_result();
  }

 private:
  template <typename Use>
  std::invoke_result_t<Use, Chain&> with_chain(const Use& use) {
    const std::scoped_lock lock{delivery_.mutex_};
    auto& chain = delivery_.chain_;
    if (!chain) throw std::logic_error{"a node receives before the chain is formed"};
    return use(*chain);
  }

  void give_order(Chain::Source source) {
    source_ = source;
    feed_.reset();
    SourceOrder order{++order_};
    if (source != Chain::kHead) {
      order.parent = delivery_.recipients_[source].relay;
      recipient_.parents.insert(source);
    }
    log_debug(fmt::format(
        "{} takes its last {} from {}", session_.report.host,
        human_size(recipient_.receipt.missing_bytes),
        source == Chain::kHead ? "the head" : delivery_.recipients_[source].session->report.host));
    link_.tell(encode(order));
    told_ = relay_now();
  }

  void listen() {
    if (relay_now() - told_ > kLongestHeadSilence / 3) {
      link_.tell(Json::object());
      told_ = relay_now();
    }
    if (const auto progress = link_.next_progress(30ms)) take(*progress);
  }

  void take(const CopyProgress& progress) {
    const Receipt& receipt = progress.receipt;
    const bool is_current = progress.order == order_;
    (acknowledged_ == Chain::kHead ? session_.report.bytes_from_head
                                   : session_.report.bytes_from_peers) +=
        receipt.received_bytes - recipient_.receipt.received_bytes;
    if (is_current) acknowledged_ = source_.value_or(acknowledged_);
    if (receipt.missing_bytes < least_missing_bytes_) {
      session_.advance(std::exchange(least_missing_bytes_, receipt.missing_bytes) -
                       receipt.missing_bytes);
    }
    recipient_.receipt = receipt;
    with_chain([&](Chain& chain) { chain.hear(number_, receipt, relay_now()); });
    if (!is_current || !source_) return;

    const Chain::Source source = *source_;
    const RelayFault fault = progress.fault;
    if (fault == RelayFault::None) {
      if (source == Chain::kHead && !feed_)
        feed_.emplace(delivery_.supply_, recipient_.needs, receipt);
      return;
    }
    source_.reset();
    if (source != Chain::kHead) {
      with_chain([&](Chain& chain) { chain.blame(number_, source, fault, relay_now()); });
    } else if (fault == RelayFault::WrongBytes && !delivery_.supply_.distrust(receipt.next.index) &&
               ++bad_copies_ == kMostBadCopiesFromHead) {
      throw Error{Code::HashMismatch, "files keep arriving damaged, though the bundle is sound",
                  "check that machine's memory, and this one's"};
    }
  }

  Delivery& delivery_;
  std::size_t number_;
  Recipient& recipient_;
  NodeSession& session_;
  AgentLink& link_;
  std::uint64_t order_ = 0;
  std::optional<Chain::Source> source_;  // Absent while a new order is due.
  Chain::Source acknowledged_ = Chain::kHead;
  std::optional<HeadFeed> feed_;
  std::uint64_t least_missing_bytes_ = recipient_.receipt.missing_bytes;
  Chain::Time told_ = relay_now();
  int bad_copies_ = 0;
};

Delivery::Delivery(FleetSession& sessions, const Assignment& assignment, std::uint16_t relay_port)
    : supply_(sessions, assignment), relay_port_(relay_port) {
  for (NodeSession& session : sessions.all()) recipients_.push_back({&session});
  const std::string token = new_relay_token();
  sessions.each([&](NodeSession& session) {
    Recipient& recipient = *std::ranges::find(recipients_, &session, &Recipient::session);
    const RelayEntry joined =
        session.ask(JoinRelay{token, recipients_.size() > 1 ? relay_port : std::uint16_t{0}});
    recipient.relay = {session.wishes().address, joined.port};
    recipient.needs = needs_from_json(joined.needs, supply_.cargo().size());
    recipient.receipt = joined.receipt;
    session.report.blob_bytes = recipient.receipt.missing_bytes;
  });
  std::erase_if(recipients_, [](const Recipient& recipient) {
    return recipient.session->report.error.has_value();
  });
  std::vector<Chain::Entrant> entrants;
  entrants.reserve(recipients_.size());
  for (const Recipient& recipient : recipients_) {
    entrants.push_back(
        {recipient.receipt, recipient.relay.port != 0, recipient.session->is_this_machine()});
  }
  chain_.emplace(entrants, relay_now());
}

std::size_t Delivery::number_of(const NodeSession& session) const {
  return static_cast<std::size_t>(std::ranges::find(recipients_, &session, &Recipient::session) -
                                  recipients_.begin());
}

void Delivery::fill(NodeSession& session) {
  if (!session.missing_blobs().empty()) NodeTransfer{*this, number_of(session)}.run();
}

void Delivery::lose(const NodeSession& session) {
  const std::scoped_lock lock{mutex_};
  if (chain_) chain_->lose(number_of(session), relay_now());
}

void Delivery::check_store_if_suspect(NodeSession& session) const {
  const std::size_t number = number_of(session);
  // If a child had to fetch a blob again, any of its parents may have sent the wrong bytes.
  const bool is_doubted = std::ranges::any_of(recipients_, [&](const Recipient& child) {
    return child.parents.contains(number) &&
           child.receipt.received_bytes > child.session->report.blob_bytes;
  });
  if (!chain_ || !(is_doubted || chain_->story_of(number).sent_wrong_bytes)) return;
  session.remove_damaged_blobs();
  if (session.report.damaged.empty()) return;
  throw Error{
      Code::HashMismatch,
      "its store had wrong bytes in " + join(session.report.damaged, ", ") + "; it is removed",
      "check that machine's disk, then run the same command again, which fetches it anew"};
}

void Delivery::add_notes() {
  for (std::size_t number = 0; chain_ && number < recipients_.size(); ++number) {
    const Chain::Story story = chain_->story_of(number);
    const Recipient& recipient = recipients_[number];
    Strings& notes = recipient.session->report.notes;
    if (story.found_no_peer) {
      notes.push_back(fmt::format(
          "it could not reach its peers, so the head sent it a copy of its own over SSH, which is "
          "slower; allow TCP port {} between the nodes",
          relay_port_));
    }
    if (recipient.relay.port == 0 && relay_port_ != 0 && recipients_.size() > 1 &&
        !recipient.needs.empty()) {
      notes.emplace_back(
          "it has no address of its own on the private network, so it passed no files on, which "
          "can be slower; see 'head' in airgap.yaml");
    }
    if (story.sent_wrong_bytes || !recipient.session->report.damaged.empty()) {
      notes.emplace_back(
          "it sent a peer wrong bytes, which that peer fetched again elsewhere; check its disk, "
          "its memory and its link");
    }
    if (story.received_slowly) {
      notes.push_back(fmt::format("it received at {} where another node had {}, so it went last",
                                  rate_text(story.rate), rate_text(story.best_rate)));
    }
    if (story.sent_slowly) notes.emplace_back("it passed files on slowly, so it went last");
  }
}

}  // namespace airgap
