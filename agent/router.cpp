#include "agent/router.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "agent/cluster/cluster_member.hpp"
#include "agent/cluster/pods.hpp"
#include "agent/doctor/examine.hpp"
#include "agent/doctor/ports.hpp"
#include "agent/doctor/probe_pod.hpp"
#include "agent/relay/self_offer.hpp"
#include "agent/setup/gather.hpp"
#include "agent/setup/setup_run.hpp"
#include "protocol/requests.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// Has one `answer` for each request. SetupRun has the answers to the setup requests.
class Router : SetupRun {
 public:
  Router(PipeStream& stream, Messages& messages, const std::optional<fs::path>& root)
      : SetupRun(stream, messages, root), messages_(messages) {}

  template <typename... Request>
  Json route(const Json& line, TypeList<Request...> /*all*/) {
    Json result;
    if ((answer_if<Request>(line, result) || ...)) return result;
    throw std::invalid_argument{"the agent knows no such request"};
  }

  // Runs at the end of the session, even when the head has disconnected.
  void end() {
    undo_unconfirmed();
    if (!last_command_.empty()) run({.argv = last_command_, .timeout = std::chrono::seconds{60}});
  }

 private:
  template <typename Request>
  bool answer_if(const Json& line, Json& result) {
    const auto request = decode<Request>(line);
    if (!request) return false;
    if (!is_live() && RequestsOfRunningSystem::kHas<Request>)
      throw std::logic_error{std::string{Request::kName} + " is not for a mounted system"};
    // Any other request means that all nodes have their agent, and the relay may need the port.
    if (!TypeList<Ping, Greet>::kHas<Request>) offer_.reset();
    if (!TypeList<Ping, TryPorts>::kHas<Request>) stand_ins_ = {};
    if constexpr (std::is_same_v<typename Request::Reply, NoFields>) {
      answer(*request);
    } else {
      static_assert(std::is_same_v<decltype(answer(*request)), typename Request::Reply>);
      result = answer(*request);
    }
    return true;
  }

  using SetupRun::answer;

  void answer(const Ping& /*request*/) {}

  Greeting answer(const Greet& /*request*/) {
    Greeting greeting = is_live() ? greet() : Greeting{};
    greeting.last_run = Journal{tree()}.last_run();
    return greeting;
  }

  bool answer(const OfferAgent& request) try {
    offer_.emplace(request.at);
    return true;
  } catch (const Error&) {
    return false;
  }

  // Runs without proxy variables, which kubeadm would copy into the control plane's pods.
  Outcome answer(const RunProgram& request) {
    const TempDir scratch{"/run"};
    for (const auto& [name, text] : request.files) write_file(scratch / name, text);
    const std::string path =
        fmt::format("{}:{}", kKubernetesBinDir, environment_value("PATH").value_or(""));
    return run({.argv = request.argv,
                .environment = {{"PATH", path}, {"HOME", scratch.path()}},
                .inherit_environment = false,
                .directory = scratch.path(),
                .timeout = RunProgram::kTimeLimit});
  }

  void answer(const RunAtEnd& request) { last_command_ = request.argv; }

  LoggedMisses answer(const ReadMisses& /*request*/) {
    return MissLog::parse(tree().text(kMissLogPath));
  }

  std::vector<bool> answer(const FindBlobs& request) {
    const Store store{tree().locate(request.store_dir)};
    std::vector<bool> held;
    held.reserve(request.blobs.size());
    for (const Blob& blob : request.blobs) held.push_back(store.has(blob));
    return held;
  }

  void answer(const LendBytes& request) {
    const fs::path path = Store{tree().locate(request.store_dir)}.path_of(request.digest);
    std::string bytes;
    read_range(open_file(path, O_RDONLY).get(), request.offset, request.size_bytes, path.native(),
               [&](std::string_view more) { bytes += more; });
    messages_.send(encode(RawBytes{bytes.size()}));
    messages_.send_bytes(bytes);
  }

  Strings answer(const CheckMember& request) { return check_cluster_member(request.wishes); }

  std::size_t answer(const PrepareMember& request) {
    const Fd held = take_lock();
    return prepare_cluster_member(request.wishes, machine());
  }

  Strings answer(const ResetMember& /*request*/) {
    const Fd held = take_lock();
    return reset_cluster_member(machine());
  }

  std::string answer(const NameAccelerator& /*request*/) { return accelerator_product(); }
  PodCensus answer(const CountPods& /*request*/) { return take_pod_census(); }
  Examination answer(const Examine& request) { return examine_machine(request); }

  Findings answer(const ProbeFromPod& request) {
    return order_probe_pod(request.pod_address, request.order);
  }

  OpenedPorts answer(const OpenPorts& request) {
    OpenedPorts opened{.firewall = active_firewall()};
    for (const auto& [endpoint, may_stand_in] : request.ports) {
      if (may_stand_in ? stand_ins_.cover(endpoint) : accepts_connections(endpoint))
        opened.listening.insert(endpoint.port);
    }
    return opened;
  }

  Strings answer(const TryPorts& request) { return silent_among(request.endpoints); }

  Messages& messages_;
  std::optional<SelfOffer> offer_;
  PortStandIns stand_ins_;
  Strings last_command_;
};

}  // namespace

void run_session(PipeStream& stream, const std::optional<fs::path>& root) {
  Messages messages{stream};
  Router router{stream, messages, root};
  try {
    while (const auto line = messages.receive_line()) {
      messages.send({{"result", router.route(Json::parse(*line), Requests{})}});
    }
  } catch (const std::exception& failure) {
    // The session ends here, as raw bytes of the failed request may still be on their way.
    router.end();
    messages.send({{"error", as_error(failure)}});
    return;
  }
  router.end();
}

}  // namespace airgap
