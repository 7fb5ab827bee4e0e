#include "agent/doctor/probes.hpp"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <fmt/format.h>
#include <resolv.h>

#include <array>
#include <thread>

#include "core/error.hpp"

namespace airgap {
namespace {

constexpr std::chrono::milliseconds kDatagramTimeout{1500};
constexpr std::chrono::seconds kStreamTimeout{5};

[[noreturn]] void refuse_silence(const Endpoint& server, std::string_view protocol) {
  throw Error{Code::Unreachable, fmt::format("no {} answer came from {}", protocol, server.text()),
              ""};
}

// Empty when three tries bring no reply that `fits`.
std::string ask_by_datagram(const Endpoint& server, std::string_view question,
                            const std::function<bool(std::string_view)>& fits) {
  const Fd socket = connect_to(server, Protocol::Udp, kDatagramTimeout);
  std::array<char, 2048> buffer{};
  for (int attempt = 0; attempt < 3; ++attempt) {
    send_all(socket.get(), question);
    const std::string_view reply = receive_some(socket.get(), buffer);
    if (fits(reply)) return std::string{reply};
  }
  return {};
}

std::string ask_dns(const Endpoint& server, const std::string& name) {
  std::array<unsigned char, NS_PACKETSZ> packet{};
  const int size = ::res_mkquery(ns_o_query, name.c_str(), ns_c_in, ns_t_a, nullptr, 0, nullptr,
                                 packet.data(), packet.size());
  if (size < 0) return {};
  const std::string question{packet.begin(), packet.begin() + size};
  return ask_by_datagram(server, question, [&](std::string_view reply) {
    const bool same_id = reply.size() >= NS_HFIXEDSZ && reply.starts_with(question.substr(0, 2));
    return same_id && (reply[2] & 0x80) != 0;
  });
}

std::string ask_by_stream(const Endpoint& server, std::string_view request,
                          std::chrono::seconds timeout) {
  constexpr std::size_t kMaxReplyBytes = 65536;
  const Fd socket = connect_to(server, Protocol::Tcp, timeout);
  send_all(socket.get(), request);
  std::string reply;
  for (std::array<char, 4096> buffer{}; reply.size() < kMaxReplyBytes;) {
    const std::string_view more = receive_some(socket.get(), buffer);
    if (more.empty()) break;
    reply += more;
  }
  return reply;
}

}  // namespace

void probe_dns(const Endpoint& server) {
  // Even a refusal counts as a reply: a site's server may know only the site's own names.
  if (ask_dns(server, "localhost").empty()) refuse_silence(server, "DNS");
}

void probe_ntp(const Endpoint& server) {
  constexpr std::size_t kPacketBytes = 48;
  constexpr char kVersion4Client = 0x23;
  constexpr int kServerMode = 4;
  std::string question(kPacketBytes, '\0');
  question.front() = kVersion4Client;
  question.back() = 1;  // A transmit time of zero may be dropped.
  const auto from_server = [](std::string_view reply) {
    return reply.size() >= kPacketBytes && (reply[0] & 7) == kServerMode;
  };
  if (ask_by_datagram(server, question, from_server).empty()) refuse_silence(server, "NTP");
}

void probe_proxy(const Endpoint& server) {
  // A proxy refuses a malformed request in HTTP, and fetches nothing.
  if (!ask_by_stream(server, "PROBE\r\n\r\n", kStreamTimeout).starts_with("HTTP/")) {
    refuse_silence(server, "HTTP");
  }
}

std::optional<std::string> look_up_at(const Endpoint& server, const std::string& name) {
  const std::string reply = ask_dns(server, name);
  ns_msg message{};
  if (::ns_initparse(reinterpret_cast<const unsigned char*>(reply.data()),
                     static_cast<int>(reply.size()), &message) != 0) {
    return {};
  }
  ns_rr record{};
  for (int i = 0; ::ns_parserr(&message, ns_s_an, i, &record) == 0; ++i) {
    std::array<char, INET_ADDRSTRLEN> text{};
    if (record.type == ns_t_a && record.rdlength == NS_INADDRSZ) {
      return ::inet_ntop(AF_INET, record.rdata, text.data(), text.size());
    }
  }
  return {};
}

bool holds_within(std::chrono::seconds patience, const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
  }
  return true;
}

std::string mirror_health(const Endpoint& mirror) {
  return http_get(mirror, "/healthz", kStreamTimeout);
}

void probe_mirror(const Endpoint& server) {
  if (!mirror_health(server).starts_with("ok ")) refuse_silence(server, "HTTP");
}

std::string http_get(const Endpoint& server, const std::string& path,
                     std::chrono::seconds timeout) try {
  const std::string reply = ask_by_stream(server, "GET " + path + " HTTP/1.0\r\n\r\n", timeout);
  const std::size_t body = reply.find("\r\n\r\n");
  return body == std::string::npos ? "" : std::string{trim(reply.substr(body))};
} catch (const Error&) {
  return {};
}

}  // namespace airgap
