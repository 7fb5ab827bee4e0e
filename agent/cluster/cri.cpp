#include "agent/cluster/cri.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/error.hpp"
#include "core/socket.hpp"
#include "core/url.hpp"

namespace airgap {
namespace {

constexpr std::chrono::seconds kCriDeadline{30};
// A gRPC message follows a byte that says "not compressed", and its length in four bytes.
constexpr std::size_t kGrpcPrefixBytes = 5;

[[noreturn]] void refuse_cri(const std::string& cause) {
  throw Error{Code::ServiceFailed, cause, "see the container runtime's journal there"};
}

Fd connect_to_cri(const fs::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    refuse_cri(os_error(errno, "connect to", path.native()).cause);
  set_socket_timeout(socket.get(), kCriDeadline + std::chrono::seconds{5});
  return socket;
}

struct GrpcExchange {
  std::string unsent, body;
  std::map<std::string, std::string> headers;  // Includes the trailers.
  bool closed = false;

  static GrpcExchange& of(void* data) { return *static_cast<GrpcExchange*>(data); }
};

std::string_view chars(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

auto open_http2_session(GrpcExchange& exchange) {
  nghttp2_session_callbacks* callbacks = nullptr;
  if (::nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc{};
  ::nghttp2_session_callbacks_set_on_header_callback(
      callbacks,
      [](auto*, auto*, auto* name, auto name_size, auto* value, auto value_size, auto, void* data) {
        GrpcExchange::of(data).headers.emplace(chars(name, name_size), chars(value, value_size));
        return 0;
      });
  ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      callbacks, [](auto*, auto, auto, auto* bytes, auto size, void* data) {
        GrpcExchange::of(data).body += chars(bytes, size);
        return 0;
      });
  ::nghttp2_session_callbacks_set_on_stream_close_callback(callbacks,
                                                           [](auto*, auto, auto, void* data) {
                                                             GrpcExchange::of(data).closed = true;
                                                             return 0;
                                                           });
  nghttp2_session* session = nullptr;
  const int failure = ::nghttp2_session_client_new(&session, callbacks, &exchange);
  ::nghttp2_session_callbacks_del(callbacks);
  if (failure != 0) throw std::bad_alloc{};
  return std::unique_ptr<nghttp2_session, decltype(&::nghttp2_session_del)>{session,
                                                                            &::nghttp2_session_del};
}

void submit_grpc_request(nghttp2_session* session, const std::string& path) {
  std::array<std::pair<std::string, std::string>, 7> fields{
      {{":method", "POST"},
       {":scheme", "http"},
       {":path", path},
       {":authority", "localhost"},
       {"content-type", "application/grpc"},
       {"te", "trailers"},
       {"grpc-timeout", fmt::format("{}S", kCriDeadline.count())}}};
  std::vector<nghttp2_nv> headers;
  headers.reserve(fields.size());
  for (auto& [name, value] : fields) {
    headers.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                       reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(),
                       NGHTTP2_NV_FLAG_NONE});
  }
  const nghttp2_data_provider body{
      .read_callback = [](auto*, auto, auto* buffer, auto room, auto* flags, auto*, void* data) {
        std::string& unsent = GrpcExchange::of(data).unsent;
        const std::size_t count = unsent.copy(reinterpret_cast<char*>(buffer), room);
        if (unsent.erase(0, count).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
        return static_cast<ssize_t>(count);
      }};
  ::nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
  ::nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &body, nullptr);
}

// The field numbers come from the CRI's api.proto. Field 1 of a request is an ImageSpec, and field
// 1 of an ImageSpec is the image's name.
std::string request_for_image(const std::string& image) {
  std::string request;
  protozero::pbf_writer writer{request};
  protozero::pbf_writer{writer, 1}.add_string(1, image);
  return request;
}

Strings strings_in_field(const std::string& message, protozero::pbf_tag_type field) {
  Strings values;
  for (protozero::pbf_reader reader{message}; reader.next(field);)
    values.push_back(reader.get_string());
  return values;
}

}  // namespace

std::string CriImages::call(const char* method, const std::string& request) const {
  const Fd socket = connect_to_cri(socket_);
  GrpcExchange exchange{.unsent = std::string(kGrpcPrefixBytes, '\0') + request};
  const std::uint32_t size = htonl(static_cast<std::uint32_t>(request.size()));
  std::memcpy(&exchange.unsent[1], &size, sizeof size);
  const auto session = open_http2_session(exchange);
  submit_grpc_request(session.get(), std::string{"/runtime.v1.ImageService/"} + method);

  for (std::array<char, 16384> buffer{}; !exchange.closed;) {
    const std::uint8_t* bytes = nullptr;
    for (ssize_t count = 0; (count = ::nghttp2_session_mem_send(session.get(), &bytes)) > 0;)
      send_all(socket.get(), chars(bytes, static_cast<std::size_t>(count)), MSG_NOSIGNAL);
    const std::string_view more = receive_some(socket.get(), buffer);
    if (more.empty() ||
        ::nghttp2_session_mem_recv(
            session.get(), reinterpret_cast<const std::uint8_t*>(more.data()), more.size()) < 0) {
      break;
    }
  }
  if (exchange.headers["grpc-status"] == "0" && exchange.body.size() >= kGrpcPrefixBytes)
    return exchange.body.substr(kGrpcPrefixBytes);
  const std::string said = percent_decode(exchange.headers["grpc-message"]);
  refuse_cri(said.empty() ? fmt::format("{} gave no answer in time", socket_.string()) : said);
}

Strings CriImages::list() const {
  constexpr protozero::pbf_tag_type kTags = 2;
  constexpr protozero::pbf_tag_type kDigests = 3;
  Strings names;
  for (const auto& image : strings_in_field(call("ListImages", ""), 1)) {
    for (const auto field : {kTags, kDigests})
      std::ranges::move(strings_in_field(image, field), std::back_inserter(names));
  }
  return names;
}

std::string CriImages::pull(const std::string& image) const {
  return join(strings_in_field(call("PullImage", request_for_image(image)), 1), "");
}

void CriImages::remove(const std::string& image) const {
  call("RemoveImage", request_for_image(image));
}

}  // namespace airgap
