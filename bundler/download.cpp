#include "bundler/download.hpp"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <list>

#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "core/platform.hpp"

namespace airgap {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kAtOnce = 8;
constexpr std::size_t kMostLandings = 16;
constexpr int kPollMs = 50;
constexpr long kConnectSeconds = 20;
constexpr long kStallSeconds = 120;  // A caching proxy may fetch a whole file before it answers.
constexpr curl_off_t kLongestRetryAfterSeconds = 60;

struct FreeCurl {
  void operator()(CURL* easy) const noexcept { curl_easy_cleanup(easy); }
  void operator()(curl_slist* list) const noexcept { curl_slist_free_all(list); }
};
struct FreeMulti {
  void operator()(CURLM* multi) const noexcept { curl_multi_cleanup(multi); }
};

// What has arrived of one file. Its lock keeps two runs that share a cache from both writing it.
class Partial {
 public:
  // Absent while someone else has it.
  static std::optional<Partial> claim(const fs::path& path) {
    Fd file = open_file(path, O_RDWR | O_CREAT | O_APPEND);
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return {};
      throw os_error(errno, "lock", path.native());
    }
    // The last holder may have moved it into the store after we opened it.
    struct stat held{};
    struct stat named{};
    check_errno(::fstat(file.get(), &held), "examine", path.native());
    if (::stat(path.c_str(), &named) != 0 || named.st_ino != held.st_ino) return {};
    return Partial{path, std::move(file), static_cast<std::uint64_t>(held.st_size)};
  }

  const fs::path& path() const { return path_; }
  std::uint64_t size_bytes() const { return size_bytes_; }

  void append(std::string_view bytes) {
    write_all(file_.get(), bytes, path_.native());
    size_bytes_ += bytes.size();
  }
  void clear() {
    if (size_bytes_ == 0) return;  // ext4 flushes a file that was ever truncated when it is closed.
    check_errno(::ftruncate(file_.get(), 0), "empty", path_.native());
    size_bytes_ = 0;
  }

  // With no hash to check, only the server's ETag or date shows that two parts belong together.
  std::string validator() const { return read_file_if_present(validator_path()).value_or(""); }
  void set_validator(std::string_view validator) const { write_file(validator_path(), validator); }

  void forget_validator() const { fs::remove(validator_path()); }
  void remove() const {
    forget_validator();
    fs::remove(path_);
  }

 private:
  Partial(fs::path path, Fd file, std::uint64_t size_bytes)
      : path_(std::move(path)), file_(std::move(file)), size_bytes_(size_bytes) {}
  fs::path validator_path() const { return path_.native() + ".validator"; }

  fs::path path_;
  Fd file_;
  std::uint64_t size_bytes_;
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

// One attempt at one file.
class Transfer {
 public:
  Transfer(CURLM* multi, Item& item, Partial partial, std::function<void(std::uint64_t)> reached)
      : multi_(multi),
        item_(item),
        partial_(std::move(partial)),
        reached_(std::move(reached)),
        easy_(curl_easy_init()) {
    if (!easy_) throw std::bad_alloc{};
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

  void start(const Url& url, const Access& access) {
    connect_as(access.request_for(url), access);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    // libcurl itself keeps the login from any other host, port or scheme.
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
    set(CURLOPT_BUFFERSIZE, 256L << 10);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::on_bytes);
    set(CURLOPT_WRITEDATA, this);
    set_text(CURLOPT_USERAGENT, fmt::format("sky-airgap/{}", program_version()));
    for (const auto& line : item_.download->headers) add_header(line);
    ask_for_the_rest();
    curl_multi_add_handle(multi_, easy_.get());
  }

  CURL* handle() const { return easy_.get(); }
  Item& item() const { return item_; }
  Partial& partial() { return partial_; }
  bool resumed() const { return resumed_; }
  bool too_long() const { return too_long_; }

  // Throws what could not be thrown through libcurl.
  void finish(CURLcode code) {
    if (thrown_) std::rethrow_exception(thrown_);
    if (code == CURLE_OK && !began_) begin_body();
    item_.result.status = status();
    item_.result.headers.clear();
    curl_header* next = nullptr;
    while ((next = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, next)) != nullptr) {
      item_.result.headers[lower(next->name)] = next->value;
    }
  }
  long status() const {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
  }
  std::chrono::seconds retry_after() const {
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
    return std::chrono::seconds{std::min(seconds, kLongestRetryAfterSeconds)};
  }
  std::string reason(CURLcode code) const {
    if (code == CURLE_HTTP_RETURNED_ERROR) return fmt::format("the server answered {}", status());
    return message_[0] != '\0' ? without_secrets(message_.data()) : curl_easy_strerror(code);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }
  void set_text(CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  }

  void add_header(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void connect_as(const Access::Request& request, const Access& access) {
    set_text(CURLOPT_URL, replace_all(request.url, " ", "%20"));
    if (!request.bearer.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set_text(CURLOPT_XOAUTH2_BEARER, request.bearer.token);
    } else if (!request.user.empty() || !request.password.empty()) {
      set(CURLOPT_USERNAME, request.user.c_str());
      set(CURLOPT_PASSWORD, request.password.c_str());
    }
    if (request.proxy) set(CURLOPT_PROXY, request.proxy->c_str());
    if (!request.verify) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    set_text(CURLOPT_CAINFO, access.ca_file);
    set_text(CURLOPT_CAPATH, access.ca_folder);
    set_text(CURLOPT_SSLCERT, access.client_certificate);
    set_text(CURLOPT_SSLKEY, access.client_key);
  }

  void ask_for_the_rest() {
    if (partial_.size_bytes() > 0 && !item_.download->digest) {
      const std::string validator = partial_.validator();
      if (validator.empty()) {
        partial_.clear();
        return;
      }
      add_header("If-Range: " + validator);
    }
    resumed_ = partial_.size_bytes() > 0;
    if (resumed_) set_text(CURLOPT_RANGE, fmt::format("{}-", partial_.size_bytes()));
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    const bool has_it =
        curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return has_it ? found->value : "";
  }

  void begin_body() {
    began_ = true;
    if (status() == 206) return;
    resumed_ = false;
    partial_.clear();
    if (item_.download->digest) return;
    const std::string tag = header("ETag");
    partial_.set_validator(tag.starts_with('"') ? tag : header("Last-Modified"));
  }

  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      if (!transfer.began_) transfer.begin_body();
      transfer.too_long_ = transfer.partial_.size_bytes() + count >
                           transfer.item_.download->size_bytes.value_or(UINT64_MAX);
      if (transfer.too_long_) return 0;
      transfer.partial_.append({bytes, count});
      transfer.item_.result.received_bytes += count;
      transfer.reached_(transfer.partial_.size_bytes());
      return count;
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return 0;
    }
  }

  CURLM* multi_;
  Item& item_;
  Partial partial_;
  std::function<void(std::uint64_t)> reached_;
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::unique_ptr<curl_slist, FreeCurl> headers_;
  std::unique_ptr<CURL, FreeCurl> easy_;
  std::exception_ptr thrown_;
  bool began_ = false, resumed_ = false, too_long_ = false;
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
    return status >= 500 || status == 408 || status == 416 || status == 429;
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
  } else if (status == 404 || status == 410) {
    remedy = "check the address";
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
        .emplace_back(multi_.get(), item, std::move(*partial),
                      [this, &item](std::uint64_t size_bytes) { reach(item, size_bytes); })
        .start(*url, access_);
    return true;
  }

  // New ground wins back the attempts, so a bad link still gets a large file through.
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
      const CURLcode code = message->data.result;
      const auto transfer = std::ranges::find(transfers_, message->easy_handle, &Transfer::handle);
      transfer->finish(code);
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
    landing.item = &transfer.item();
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
    // Only whole fresh copies count: the fault may lie in the part that an earlier run left.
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
    Item& item = transfer.item();
    const long status = code == CURLE_HTTP_RETURNED_ERROR ? transfer.status() : 0;
    if (status == 416 || transfer.partial().size_bytes() == 0) transfer.partial().remove();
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
      waiting_.push_front(&item);
      return;
    }
    item.result.error = error;
    item.result.absent = status == 404 || status == 410;
    if (!item.result.absent) fatal_ = error;
  }

  const Access& access_;
  const DownloadSettings& settings_;
  Progress& progress_;
  Store store_;
  std::vector<Item> items_;
  std::list<Item*> waiting_;
  std::optional<Error> fatal_;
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
