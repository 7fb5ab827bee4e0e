#include "bundler/download.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>

#include "bundler/transfer.hpp"
#include "core/interrupt.hpp"
#include "core/log.hpp"

namespace airgap {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kAtOnce = 8;
constexpr std::size_t kMostLandings = 16;
constexpr int kPollMs = 50;

struct FreeMulti {
  void operator()(CURLM* multi) const noexcept { curl_multi_cleanup(multi); }
};

struct Item {
  const Download* download;
  Fetched result;
  int failures = 0;
  int mismatches = 0;
  std::uint64_t most_bytes = 0;
  Clock::time_point not_before;

  bool settled() const { return result.blob || result.error; }
};

// A file that has arrived. A thread of its own hashes and flushes it, so the others keep coming.
struct Landing {
  Item* item = nullptr;
  bool resumed = false, too_long = false;
  std::atomic<bool> done = false;
  std::future<Blob> blob;

  bool accepts(const Blob& found) const {
    return !too_long && item->download->digest.value_or(found.digest) == found.digest;
  }
};

bool may_pass(CURLcode code, long status) {
  if (code == CURLE_HTTP_RETURNED_ERROR) {
    return status >= 500 || status == 202 || status == 408 || status == 416 || status == 429;
  }
  return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE &&
         code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT &&
         code != CURLE_TOO_MANY_REDIRECTS;
}

Error failure_of(const std::string& url, const std::string& reason, CURLcode code, long status) {
  const char* remedy =
      "check this machine's network and proxy, then run the same command again; it resumes";
  if (status == 401 || status == 403) {
    remedy = "put the login for that host in ~/.netrc, or in the client's own configuration";
  } else if (status == 404 || status == 410 || (status > 200 && status < 400)) {
    remedy = "check the address";
  } else if (status == 429) {
    remedy = "run the same command later, or log in for a higher limit, as with HF_TOKEN";
  } else if (code == CURLE_PEER_FAILED_VERIFICATION) {
    remedy = "name the CA bundle that signs it in SSL_CERT_FILE";
  }
  return {Code::DownloadFailed, fmt::format("cannot download {}: {}", url, reason), remedy};
}

class Batch {
 public:
  Batch(const Access& access, const DownloadSettings& settings, Progress& progress)
      : access_(access), settings_(settings), progress_(progress), store_(settings.cache_dir) {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_.reset(curl_multi_init());
    if (!multi_) throw std::bad_alloc{};
    fs::create_directories(settings.cache_dir / "partial");
  }

  std::vector<Fetched> run(const std::vector<Download>& downloads) {
    for (const auto& download : downloads) items_.push_back({.download = &download});
    for (auto& item : items_) waiting_.push_back(&item);
    while (!fatal_ && has_work()) {
      throw_if_interrupted();
      start_more();
      const bool ended = collect();
      if (!collect_landings() && !ended && has_work()) {
        curl_multi_poll(multi_.get(), nullptr, 0, kPollMs, nullptr);
      }
    }
    for (auto& landing : landings_) judge(landing);
    if (stored_any_) store_.flush_names();
    std::vector<Fetched> results;
    for (auto& item : items_) {
      if (!item.settled()) item.result.error = fatal_;
      results.push_back(std::move(item.result));
    }
    return results;
  }

 private:
  bool has_work() const { return !waiting_.empty() || !transfers_.empty() || !landings_.empty(); }

  Item& item_of(const Transfer& transfer) {
    return items_.at(static_cast<std::size_t>(&transfer.download() - items_.front().download));
  }

  void start_more() {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      if (transfers_.size() == kAtOnce || landings_.size() >= kMostLandings) return;
      const bool taken = (*next)->not_before <= Clock::now() && start(**next);
      next = taken ? waiting_.erase(next) : std::next(next);
    }
  }

  // False while someone else is fetching the same file.
  bool start(Item& item) {
    const Download& download = *item.download;
    const auto url = Url::parse(download.url);
    if (!url) {
      item.result.error = failure_of(download.url, "it is not a URL", CURLE_URL_MALFORMAT, 404);
      return true;
    }
    const Digest name = download.digest.value_or(Digest::of(download.url));
    auto partial = Partial::claim(settings_.cache_dir / "partial" / name.hex());
    if (!partial) return false;
    if (const auto stored = download.digest ? store_.open(name) : std::nullopt) {
      if (stored->size_bytes == download.size_bytes.value_or(stored->size_bytes)) {
        partial->remove();
        item.result.blob = Blob{name, stored->size_bytes};
        reach(item, stored->size_bytes);
        return true;
      }
    }
    reach(item, partial->size_bytes());
    transfers_
        .emplace_back(multi_.get(), download, item.result, std::move(*partial),
                      [this, &item](std::uint64_t size_bytes) { reach(item, size_bytes); })
        .start(*url, access_);
    return true;
  }

  // Progress resets the failure count, so that a large file still gets through a bad link.
  void reach(Item& item, std::uint64_t size_bytes) {
    if (size_bytes <= item.most_bytes) return;
    progress_.advance(settings_.task, size_bytes - item.most_bytes);
    item.most_bytes = size_bytes;
    item.failures = 0;
  }

  bool collect() {
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    bool any = false;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      const auto transfer = std::ranges::find(transfers_, message->easy_handle, &Transfer::handle);
      const CURLcode code = transfer->finish(message->data.result);
      if (code == CURLE_OK || transfer->too_long()) {
        land(*transfer);
      } else {
        fail(*transfer, code);
      }
      transfers_.erase(transfer);
      any = true;
    }
    return any;
  }

  void land(Transfer& transfer) {
    Landing& landing = landings_.emplace_back();
    landing.item = &item_of(transfer);
    landing.resumed = transfer.resumed();
    landing.too_long = transfer.too_long();
    const auto announce = [this](Landing* finished) {
      finished->done = true;
      curl_multi_wakeup(multi_.get());
    };
    landing.blob = std::async(
        std::launch::async,
        [this, &landing, announce](Partial arrived) {
          const std::unique_ptr<Landing, decltype(announce)> at_end{&landing, announce};
          const Partial partial = std::move(arrived);  // Unlocked before the announcement.
          const Blob blob{Digest::of_file(partial.path()), partial.size_bytes()};
          if (landing.accepts(blob)) {
            partial.forget_validator();
            store_.move_in(partial.path(), blob.digest);
          } else {
            partial.remove();
          }
          return blob;
        },
        std::move(transfer.partial()));
  }

  bool collect_landings() {
    bool any = false;
    for (auto landing = landings_.begin(); landing != landings_.end();) {
      if (!landing->done) {
        ++landing;
        continue;
      }
      judge(*landing);
      landing = landings_.erase(landing);
      any = true;
    }
    return any;
  }

  void judge(Landing& landing) {
    Item& item = *landing.item;
    const Blob blob = landing.blob.get();
    if (landing.accepts(blob)) {
      item.result.blob = blob;
      stored_any_ = true;
      return;
    }
    // A mismatch after resuming does not count, as the part from an earlier run may be the bad one.
    if (landing.resumed || ++item.mismatches < 2) {
      waiting_.push_front(&item);
      return;
    }
    const Digest expected = item.download->digest.value_or(blob.digest);
    item.result.error = Error{
        Code::HashMismatch,
        fmt::format("{} should have SHA-256 {}, but {}", item.download->url, expected.hex(),
                    landing.too_long ? "is longer than that file" : "has " + blob.digest.hex()),
        "the server, or a proxy on the way, has other bytes than were published; ask its owner"};
  }

  void fail(Transfer& transfer, CURLcode code) {
    Item& item = item_of(transfer);
    const long status = code == CURLE_HTTP_RETURNED_ERROR ? transfer.status() : 0;
    if (status == 416 || transfer.is_mismatched() || transfer.partial().size_bytes() == 0)
      transfer.partial().remove();
    Error error = failure_of(item.download->url, transfer.reason(code), code, status);
    if (const auto url = Url::parse(item.download->url); url && (status == 401 || status == 403)) {
      const std::string remedy = access_.request_for(*url).bearer.remedy;
      if (!remedy.empty()) error.remedy = remedy;
    }
    if (may_pass(code, status) && ++item.failures < settings_.attempts) {
      log_debug(error.cause + "; trying again");
      item.not_before = Clock::now() + std::max<Clock::duration>(
                                           settings_.first_pause * (1 << (item.failures - 1)),
                                           transfer.retry_after());
      if (status == 429) announce_wait(item, transfer.retry_after());
      waiting_.push_front(&item);
      return;
    }
    item.result.error = error;
    item.result.absent = status == 404 || status == 410;
    if (!item.result.absent) fatal_ = error;
  }

  // Once for all the files that meet the same limit.
  void announce_wait(const Item& item, std::chrono::seconds wait) {
    if (wait.count() == 0 || Clock::now() < announced_until_) return;
    announced_until_ = item.not_before;
    progress_.warn(fmt::format(
        "{} limits our requests, so we wait {} s; a login, such as HF_TOKEN, may raise the limit",
        Url::parse(item.download->url).value_or(Url{}).host, wait.count()));
  }

  const Access& access_;
  const DownloadSettings& settings_;
  Progress& progress_;
  Store store_;
  std::vector<Item> items_;
  std::list<Item*> waiting_;
  std::optional<Error> fatal_;
  Clock::time_point announced_until_;
  bool stored_any_ = false;
  std::unique_ptr<CURLM, FreeMulti> multi_;
  std::list<Transfer> transfers_;
  std::list<Landing> landings_;  // Last, so that their threads end before what they use.
};

}  // namespace

std::string Fetched::header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

Blob Fetched::value() const {
  if (blob) return *blob;
  throw error.value_or(Error{Code::Internal, "a download has no result", "report this as a bug"});
}

std::vector<Fetched> download_all(const std::vector<Download>& downloads, const Access& access,
                                  const DownloadSettings& settings, Progress& progress) {
  return Batch{access, settings, progress}.run(downloads);
}

}  // namespace airgap
