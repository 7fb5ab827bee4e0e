#pragma once

#include <curl/curl.h>

#include <array>

#include "bundler/download.hpp"
#include "bundler/partial.hpp"

namespace airgap {

// One attempt at one file, within a libcurl multi handle. It notes the reply in `result`.
class Transfer {
 public:
  using Reached = std::function<void(std::uint64_t size_bytes)>;
  Transfer(CURLM* multi, const Download& download, Fetched& result, Partial partial,
           Reached reached);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

  void start(const Url& url, const Access& access);
  // Returns `code`, or a failure where libcurl took a reply that is not the file. Throws what could
  // not be thrown through libcurl.
  CURLcode finish(CURLcode code);

  CURL* handle() const { return easy_.get(); }
  const Download& download() const { return download_; }
  Partial& partial() { return partial_; }
  bool resumed() const { return resumed_; }
  bool too_long() const { return too_long_; }
  bool is_mismatched() const { return is_mismatched_; }  // The reply does not continue the part.
  long status() const;
  std::chrono::seconds retry_after() const;
  std::string reason(CURLcode code) const;

 private:
  struct FreeCurl {
    void operator()(CURL* easy) const noexcept { curl_easy_cleanup(easy); }
    void operator()(curl_slist* list) const noexcept { curl_slist_free_all(list); }
  };

  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }
  void set_text(CURLoption option, const std::string& text);
  void add_header(const std::string& line);
  void connect_as(const Access::Request& request, const Access& access);
  void ask_for_the_rest();
  std::string header(const char* name) const;
  bool has_file() const;
  std::string validator() const;
  void begin_body();
  static std::size_t on_bytes(char* bytes, std::size_t one, std::size_t count, void* self);

  CURLM* multi_;
  const Download& download_;
  Fetched& result_;
  Partial partial_;
  Reached reached_;
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::unique_ptr<curl_slist, FreeCurl> headers_;
  std::unique_ptr<CURL, FreeCurl> easy_;
  std::exception_ptr thrown_;
  bool began_ = false, resumed_ = false, too_long_ = false, is_mismatched_ = false;
  std::optional<std::uint64_t> whole_bytes_;  // As a range's reply gives it.
};

}  // namespace airgap
