#include "bundler/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/platform.hpp"

namespace airgap {
namespace {

constexpr long kConnectSeconds = 20;
constexpr long kStallSeconds = 120;  // A caching proxy may fetch a whole file before it answers.
constexpr curl_off_t kLongestRetryAfterSeconds = 60, kLongestRateLimitSeconds = 3600;

}  // namespace

Transfer::Transfer(CURLM* multi, const Download& download, Fetched& result, Partial partial,
                   Reached reached)
    : multi_(multi),
      download_(download),
      result_(result),
      partial_(std::move(partial)),
      reached_(std::move(reached)),
      easy_(curl_easy_init()) {
  if (!easy_) throw std::bad_alloc{};
}

void Transfer::start(const Url& url, const Access& access) {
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
  for (const auto& line : download_.headers) add_header(line);
  ask_for_the_rest();
  curl_multi_add_handle(multi_, easy_.get());
}

CURLcode Transfer::finish(CURLcode code) {
  if (thrown_) std::rethrow_exception(thrown_);
  if (code == CURLE_OK && !began_) begin_body();
  result_.status = status();
  result_.headers.clear();
  curl_header* next = nullptr;
  while ((next = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, next)) != nullptr) {
    result_.headers[lower(next->name)] = next->value;
  }
  if (began_ && !has_file()) return CURLE_HTTP_RETURNED_ERROR;
  if (is_mismatched_) return CURLE_RANGE_ERROR;
  const bool is_short = partial_.size_bytes() < whole_bytes_.value_or(0);
  return code == CURLE_OK && is_short ? CURLE_PARTIAL_FILE : code;
}

long Transfer::status() const {
  long status = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

std::chrono::seconds Transfer::retry_after() const {
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
  if (status() != 429) return std::chrono::seconds{std::min(seconds, kLongestRetryAfterSeconds)};
  // Such as: RateLimit: "resolvers";r=0;t=240
  for (const auto& item : split(header("RateLimit"), ';')) {
    if (seconds == 0 && trim(item).starts_with("t="))
      seconds = static_cast<curl_off_t>(parse_number(trim(item).substr(2)).value_or(0) % INT32_MAX);
  }
  return std::chrono::seconds{std::min(seconds, kLongestRateLimitSeconds)};
}

std::string Transfer::reason(CURLcode code) const {
  if (code == CURLE_HTTP_RETURNED_ERROR) return fmt::format("the server answered {}", status());
  if (is_mismatched_) return "the server sent a part that does not fit";
  return message_[0] != '\0' ? without_secrets(message_.data()) : curl_easy_strerror(code);
}

void Transfer::set_text(CURLoption option, const std::string& text) {
  if (!text.empty()) set(option, text.c_str());
}

void Transfer::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::connect_as(const Access::Request& request, const Access& access) {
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

void Transfer::ask_for_the_rest() {
  if (partial_.size_bytes() > 0 && !download_.digest) {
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

std::string Transfer::header(const char* name) const {
  curl_header* found = nullptr;
  const bool has_it = curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
  return has_it ? found->value : "";
}

// libcurl counts 202, 204, 304 and a redirect to nowhere as a success too.
bool Transfer::has_file() const { return status() == 200 || status() == 203 || status() == 206; }

std::string Transfer::validator() const {
  const std::string tag = header("ETag");
  return tag.starts_with('"') ? tag : header("Last-Modified");
}

void Transfer::begin_body() {
  began_ = true;
  if (!has_file()) return;
  const auto is_range = [](const std::string& line) { return line.starts_with("Range:"); };
  if (status() == 206 && std::ranges::none_of(download_.headers, is_range)) {
    const std::string range = header("Content-Range");
    whole_bytes_ = parse_number(split(range, '/').back());
    // Not every server heeds If-Range.
    const bool has_changed = resumed_ && !download_.digest && !validator().empty() &&
                             validator() != partial_.validator();
    is_mismatched_ =
        has_changed || !range.starts_with(fmt::format("bytes {}-", partial_.size_bytes()));
    if (resumed_) return;
  }
  resumed_ = false;
  partial_.clear();
  if (!download_.digest) partial_.set_validator(validator());
}

std::size_t Transfer::on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  try {
    if (!transfer.began_) transfer.begin_body();
    if (!transfer.has_file() || transfer.is_mismatched_) return 0;
    transfer.too_long_ =
        transfer.partial_.size_bytes() + count > transfer.download_.size_bytes.value_or(UINT64_MAX);
    if (transfer.too_long_) return 0;
    transfer.partial_.append({bytes, count});
    transfer.result_.received_bytes += count;
    transfer.reached_(transfer.partial_.size_bytes());
    return count;
  } catch (...) {
    transfer.thrown_ = std::current_exception();
    return 0;
  }
}

}  // namespace airgap
