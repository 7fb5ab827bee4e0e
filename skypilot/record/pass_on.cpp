#include "skypilot/record/pass_on.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>

#include "core/address.hpp"
#include "core/process.hpp"

namespace airgap {
namespace {

// These describe one hop, or a body that we have unpacked or will frame anew.
const Strings kHopHeaders{"connection",
                          "keep-alive",
                          "proxy-connection",
                          "proxy-authorization",
                          "transfer-encoding",
                          "te",
                          "upgrade",
                          "expect",
                          "host",
                          "alt-svc"};

Strings addresses_of_host(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  Strings addresses;
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next)
    add_once(addresses, address_text(one->ai_addr));
  ::freeaddrinfo(found);
  return addresses;
}

bool goes_through_proxy(const Url& url, const Access::Request& request) {
  if (request.proxy) return !request.proxy->empty();
  return std::ranges::any_of(
      Strings{url.scheme + "_proxy", upper(url.scheme + "_proxy"), "all_proxy", "ALL_PROXY"},
      [](const std::string& name) { return environment_value(name.c_str()).has_value(); });
}

class ErrandTransfer {
 public:
  ErrandTransfer(const Errand& errand, Exchange& exchange, const std::function<void()>& on_head,
                 const HttpReply::Send& send, const std::stop_token& stop)
      : errand_(errand), exchange_(exchange), on_head_(on_head), send_(send), stop_(stop) {}

  void run() {
    const Access::Request request = errand_.access->request_for(errand_.url);
    if (!pin_addresses(request)) return;
    connect_as(request);
    describe_request();
    set(CURLOPT_HEADERFUNCTION, &ErrandTransfer::on_header);
    set(CURLOPT_WRITEFUNCTION, &ErrandTransfer::on_body);
    set(CURLOPT_XFERINFOFUNCTION, &ErrandTransfer::on_tick);
    for (const CURLoption option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA})
      set(option, this);
    set(CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = curl_easy_perform(easy_.get());
    // A client may stop reading once it has seen enough.
    if (code == CURLE_OK || code == CURLE_WRITE_ERROR || code == CURLE_ABORTED_BY_CALLBACK) return;
    fail(code == CURLE_PEER_FAILED_VERIFICATION ? Exchange::Fault::WrongCertificate
                                                : Exchange::Fault::Unreachable,
         message_[0] != '\0' ? without_secrets(message_.data()) : curl_easy_strerror(code));
  }

 private:
  using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
  static void append(CurlList& list, const std::string& line) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }
  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }

  void fail(Exchange::Fault fault, const std::string& reason) {
    exchange_.fault = fault;
    exchange_.reason = reason;
    on_head_();
    if (!has_sent_head_)
      send_("HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  }

  // libcurl gets the addresses that we checked, as a second look-up might give others.
  bool pin_addresses(const Access::Request& request) {
    const Url& url = errand_.url;
    Strings addresses = addresses_of_host(url.host);
    if (addresses.empty() && !goes_through_proxy(url, request)) {
      fail(Exchange::Fault::Unreachable, "cannot resolve " + url.host);
      return false;
    }
    if (!errand_.may_be_private && std::ranges::any_of(addresses, is_private_address)) {
      fail(Exchange::Fault::PrivateAddress, url.host + " is on a private network");
      return false;
    }
    // Only the proxy may resolve what we could not check.
    if (addresses.empty()) set(CURLOPT_NOPROXY, "");
    if (addresses.empty() || is_address(url.host)) return true;
    for (auto& address : addresses)
      address = contains(address, ":") ? "[" + address + "]" : address;
    append(pinned_, fmt::format("{}:{}:{}", url.host, url.port_or_default(), join(addresses, ",")));
    set(CURLOPT_RESOLVE, pinned_.get());
    return true;
  }

  void connect_as(const Access::Request& request) {
    constexpr long kConnectSeconds = 20;
    set(CURLOPT_URL, (errand_.with_login ? request.url : errand_.url.public_text()).c_str());
    if (errand_.with_login && !(request.user + request.password).empty()) {
      set(CURLOPT_USERNAME, request.user.c_str());
      set(CURLOPT_PASSWORD, request.password.c_str());
    }
    if (request.proxy) set(CURLOPT_PROXY, request.proxy->c_str());
    if (!request.verify) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (!errand_.access->ca_file.empty()) set(CURLOPT_CAINFO, errand_.access->ca_file.c_str());
    if (!errand_.access->ca_folder.empty()) set(CURLOPT_CAPATH, errand_.access->ca_folder.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_BUFFERSIZE, 256L << 10);
    set(CURLOPT_ERRORBUFFER, message_.data());
  }

  void describe_request() {
    append(headers_, "Expect:");
    for (const auto& [name, value] : errand_.headers) {
      if (!has(kHopHeaders, name) && name != "content-length" && name != "content-encoding")
        append(headers_, fmt::format("{}: {}", name, value));
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_CUSTOMREQUEST, exchange_.method.c_str());
    if (exchange_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (!errand_.body) return;
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(errand_.body->size()));
    set(CURLOPT_POSTFIELDS, errand_.body->data());
  }

  bool end_head() {
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &exchange_.status);
    if (exchange_.status < 200 || has_sent_head_) return true;
    curl_header* location = nullptr;
    if (exchange_.status / 100 == 3 &&
        curl_easy_header(easy_.get(), "Location", 0, CURLH_HEADER, -1, &location) == CURLHE_OK)
      exchange_.redirect = resolved(location->value);
    on_head_();
    has_sent_head_ = true;
    return send_(head_ + "Connection: close\r\n\r\n");
  }

  std::string resolved(const char* location) const {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url{curl_url(), &curl_url_cleanup};
    curl_url_set(url.get(), CURLUPART_URL,
                 (is_web_url(exchange_.url) ? exchange_.url : errand_.url.public_text()).c_str(),
                 0);
    curl_url_set(url.get(), CURLUPART_URL, location, CURLU_ALLOW_SPACE);
    char* text = nullptr;
    curl_url_get(url.get(), CURLUPART_URL, &text, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owned{text, &curl_free};
    return text != nullptr ? text : "";
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<ErrandTransfer*>(self);
    const std::string line{trim({bytes, count})};
    if (line.empty()) return transfer.end_head() ? count : 0;
    if (line.starts_with("HTTP/")) transfer.head_.clear();
    if (!has(kHopHeaders, lower(line.substr(0, line.find(':'))))) transfer.head_ += line + "\r\n";
    return count;
  }
  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    return static_cast<ErrandTransfer*>(self)->send_({bytes, count}) ? count : 0;
  }
  static int on_tick(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                     curl_off_t /*sent*/) {
    return static_cast<ErrandTransfer*>(self)->stop_.stop_requested() ? 1 : 0;
  }

  const Errand& errand_;
  Exchange& exchange_;
  const std::function<void()>& on_head_;
  const HttpReply::Send& send_;
  const std::stop_token& stop_;
  std::string head_;
  bool has_sent_head_ = false;
  std::array<char, CURL_ERROR_SIZE> message_{};
  CurlList headers_{nullptr, &curl_slist_free_all}, pinned_{nullptr, &curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), &curl_easy_cleanup};
};

}  // namespace

bool is_private_address(const std::string& address) {
  Strings ranges = interface_addresses();
  ranges.insert(ranges.end(), {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8",
                               "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3",
                               "::/64", "fc00::/7", "fe80::/9", "ff00::/8"});
  return std::ranges::any_of(ranges, [&](const std::string& text) {
    const auto range = AddressRange::parse(text);
    return range && range->covers(address);
  });
}

void pass_on(const Errand& errand, Exchange& exchange, const std::function<void()>& on_head,
             const HttpReply::Send& send, const std::stop_token& stop) {
  ErrandTransfer{errand, exchange, on_head, send, stop}.run();
}

}  // namespace airgap
