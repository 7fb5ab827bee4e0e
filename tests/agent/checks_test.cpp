#include "agent/setup/checks.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "agent/doctor/probes.hpp"
#include "tests/support/support.hpp"
#include "wheelhouse/mirror/http_server.hpp"

namespace airgap::test {
namespace {

using namespace std::string_literals;

// Answers each datagram on a port of loopback.
class DatagramServer {
 public:
  explicit DatagramServer(const std::function<std::string(std::string)>& answer) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    check_errno(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
                "bind", "");
    set_socket_timeout(socket_.get(), std::chrono::milliseconds{20});
    thread_ = std::jthread{[this, answer](const std::stop_token& stop) {
      for (std::array<char, 512> buffer{}; !stop.stop_requested();) {
        sockaddr client{};
        socklen_t size = sizeof client;
        const ssize_t count =
            ::recvfrom(socket_.get(), buffer.data(), buffer.size(), 0, &client, &size);
        if (count <= 0) continue;
        const std::string reply = answer({buffer.data(), static_cast<std::size_t>(count)});
        ::sendto(socket_.get(), reply.data(), reply.size(), 0, &client, size);
      }
    }};
  }
  Endpoint endpoint() const { return local_endpoint(socket_.get()); }

 private:
  Fd socket_{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

}  // namespace

TEST_CASE("probes: something that answers in another protocol is not the server") {
  const DatagramServer echo{[](std::string question) { return question; }};
  CHECK(error_from([&] { probe_dns(echo.endpoint()); }).code == Code::Unreachable);
  CHECK(error_from([&] { probe_ntp(echo.endpoint()); }).code == Code::Unreachable);
}

TEST_CASE("probes: a name is looked up at the server that is yet to be configured") {
  const DatagramServer dns{[](std::string packet) {
    packet[2] = '\x81';
    packet[7] = 1;
    return packet + "\xC0\x0C\0\1\0\1\0\0\0\0\0\4\x0A\0\0\x07"s;
  }};
  CHECK_NOTHROW(probe_dns(dns.endpoint()));
  CHECK(look_up_at(dns.endpoint(), "proxy.example") == "10.0.0.7");
}

TEST_CASE("checks: a proxy that is gone is refused, without showing its password") {
  Wishes wishes;
  {
    const HttpServer proxy{{{"127.0.0.1", 0}}, [](const HttpRequest&) { return HttpReply{}; }};
    wishes.proxy = "http://me:secret@" + proxy.endpoint().text();
    CHECK_NOTHROW(check_servers(wishes));
  }
  const Error error = error_from([&] { check_servers(wishes); });
  CHECK(error.code == Code::ServerSilent);
  CHECK_THAT(error.cause, ContainsSubstring("settings.proxy") && !ContainsSubstring("secret"));
}

TEST_CASE("checks: another OS or architecture is refused, with the value to set") {
  const TempDir root;
  write_file(root / "usr/lib/os-release", "ID=ubuntu\nVERSION_ID=\"24.04\"\n");
  const Facts facts{.tree = Tree{root.path()}, .live = true};
  CHECK_NOTHROW(check_target(facts, {"ubuntu-24.04", this_arch()}));
  CHECK_THAT(error_from([&] { check_target(facts, {"debian-12", this_arch()}); }).remedy,
             ContainsSubstring("target.os to ubuntu-24.04"));
  CHECK_THAT(error_from([&] { check_target(facts, {"ubuntu-24.04", "riscv64"}); }).remedy,
             ContainsSubstring("target.arch"));
}

TEST_CASE("checks: a bundle must fit, and leave the reserve free") {
  const TempDir root;
  const Facts facts{.tree = Tree{root.path()}};
  const auto check = [&](std::uint64_t size_bytes, std::uint64_t reserve_bytes) {
    const Manifest manifest{
        .artifacts = {{ArtifactKind::File, "model", "", {Digest::of(""), size_bytes}}}};
    check_disk_space(facts, {.keep_free_bytes = reserve_bytes},
                     Content{facts.tree, kStateDir, manifest.serialize()}, {});
  };
  const std::uint64_t capacity = fs::space(root.path()).capacity;
  CHECK_NOTHROW(check(1, 0));
  CHECK(error_from([&] { check(capacity, 0); }).code == Code::DiskFull);
  CHECK_THAT(error_from([&] { check(1, capacity); }).cause, ContainsSubstring("kubelet"));
}

TEST_CASE("checks: a port that another program has is refused") {
  const TempDir root;
  const Fd other = listen_on({"127.0.0.1", 0});
  const Wishes wishes{.mirror_port = local_endpoint(other.get()).port};
  CHECK_THAT(error_from([&] { check_mirror_port({.tree = Tree{root.path()}}, wishes); }).remedy,
             ContainsSubstring("mirror_port"));
}

}  // namespace airgap::test
