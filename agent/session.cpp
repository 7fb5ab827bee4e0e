#include "agent/session.hpp"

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
#include "core/json.hpp"
#include "settings/paths.hpp"
#include "wheelhouse/mirror/misses.hpp"

namespace airgap {
namespace {

// For kubeadm and kubectl. kubeadm would copy the proxy variables into the control plane's pods.
Json run_for_head(const Json& request) {
  const TempDir scratch{"/run"};
  for (const auto& [name, text] : request.at("files").items())
    write_file(scratch / name, text.get<std::string>());
  const std::string path =
      fmt::format("{}:{}", kKubernetesBinDir, environment_value("PATH").value_or(""));
  const Outcome outcome = run({.argv = request.at("argv"),
                               .environment = {{"PATH", path}, {"HOME", scratch.path()}},
                               .inherit_environment = false,
                               .directory = scratch.path(),
                               .timeout = std::chrono::minutes{15}});
  return {outcome.status, outcome.out, outcome.err};
}

Json examine_for_head(const Json& request, const Tree& tree) {
  const Examination found =
      examine_machine(request.at("wishes").get<Wishes>(), request.at("login").get<Login>(),
                      skew_from(request.at("time_ms")));
  if (!found.sandbox_image.empty()) install_agent(tree);  // The probe pod mounts it.
  return {{"proofs", found.proofs},
          {"image", found.sandbox_image},
          {"agent", installed_agent_path()},
          {"mirror_port", installed_mirror_config(tree).value_or(MirrorConfig{}).port}};
}

// The head borrows from a node's store what a delta leaves out.
Json blobs_held(const Json& request, const Store& store) {
  Json held = Json::array();
  for (const Json& blob : request.at("blobs")) held.push_back(store.has(blob.get<Blob>()));
  return held;
}

void lend_bytes(const Json& request, const Store& store, Messages& messages) {
  const fs::path path = store.path_of(request.at("digest").get<Digest>());
  std::string bytes;
  read_range(open_file(path, O_RDONLY).get(), request.at("offset"), request.at("bytes"),
             path.native(), [&](std::string_view more) { bytes += more; });
  messages.send({{"bytes", bytes.size()}});
  messages.send_bytes(bytes);
}

class Session {
 public:
  Session(PipeStream& stream, Messages& messages, const std::optional<fs::path>& root)
      : messages_(messages), setup_(stream, messages, root) {}

  Json answer(const Json& request) {
    const std::string name = request.at("request");
    const Tree& tree = setup_.tree();
    // Any other request means that all nodes have their agent, and the relay may need the port.
    if (name != "greet" && name != "ping") offer_.reset();
    if (name != "try-ports" && name != "ping") stand_ins_ = {};
    if (name == "open-ports") return open_ports(request.at("ports"));
    if (name == "try-ports")
      return silent_among(request.at("endpoints").get<std::vector<Endpoint>>());
    if (name == "offer-self") return offer_self({request.at("host"), request.at("port")});
    if (name == "greet") {
      Greeting greeting = setup_.is_live() ? greet() : Greeting{};
      greeting.last_run = Journal{tree}.last_run();
      return greeting;
    }
    if (name == "find-manifest") return setup_.find_manifest(request);
    if (name == "assess") return setup_.assess(request);
    if (name == "join-relay") return setup_.join_relay(request);
    if (name == "apply") return setup_.apply(request);
    if (name == "drop-old") return setup_.drop_old();
    if (name == "remove-damaged") return setup_.remove_damaged();
    if (name == "rollback") return setup_.roll_back_last(request);
    if (name == "remove") return setup_.remove(request);
    if (name == "holds") return blobs_held(request, store_of(request));
    if (name == "prove") return setup_.prove(request.at("login").get<Login>());
    if (name == "misses") return MissLog::parse(tree.text(kMissLogPath));
    if (name == "accelerator") return accelerator_product();
    if (name == "pod-census") return take_pod_census();
    if (name == "examine") return examine_for_head(request, tree);
    if (name == "probe")
      return order_probe_pod(request.at("pod"), request.at("order").get<ProbeOrder>());
    if (name == "run") return run_for_head(request);
    if (name == "run-at-end") return last_command_ = request.at("argv").get<Strings>();
    if (name == "cluster-check")
      return check_cluster_member(request.at("wishes").get<MemberWishes>());
    if (name == "cluster-prepare") {
      const Fd held = setup_.take_lock();
      return prepare_cluster_member(request.at("wishes").get<MemberWishes>(), setup_.machine());
    }
    if (name == "cluster-reset") {
      const Fd held = setup_.take_lock();
      return reset_cluster_member(setup_.machine());
    }
    perform(name, request);
    return nullptr;
  }

  // Also when the head has gone away.
  void end() {
    setup_.undo_unconfirmed();
    if (!last_command_.empty()) run({.argv = last_command_, .timeout = std::chrono::seconds{60}});
  }

 private:
  bool offer_self(const Endpoint& endpoint) try {
    offer_.emplace(endpoint);
    return true;
  } catch (const Error&) {
    return false;
  }

  Json open_ports(const Json& ports) {
    Json listening = Json::array();
    for (const Json& port : ports) {
      const auto endpoint = port.at(0).get<Endpoint>();
      const bool may_stand_in = port.at(1);
      if (may_stand_in ? stand_ins_.cover(endpoint) : accepts_connections(endpoint))
        listening.push_back(endpoint.port);
    }
    return {{"listening", listening}, {"firewall", active_firewall()}};
  }

  // The requests that have no result.
  void perform(const std::string& name, const Json& request) {
    if (name == "ping") return;
    if (name == "receive")
      return setup_.receive(std::chrono::milliseconds{request.at("interval_ms").get<int>()});
    if (name == "prepare") return setup_.prepare(request);
    if (name == "confirm") return setup_.confirm();
    if (name == "stage") return setup_.stage();
    if (name == "lend") return lend_bytes(request, store_of(request), messages_);
    throw std::invalid_argument{"the agent knows no request " + name};
  }

  Store store_of(const Json& request) const {
    return Store{setup_.tree().locate(request.at("store_dir").get<std::string>())};
  }

  Messages& messages_;
  SetupRun setup_;
  std::optional<SelfOffer> offer_;
  PortStandIns stand_ins_;
  Strings last_command_;
};

}  // namespace

void run_session(PipeStream& stream, const std::optional<fs::path>& root) {
  Messages messages{stream};
  Session session{stream, messages, root};
  try {
    while (const auto line = messages.receive_line()) {
      messages.send({{"result", session.answer(Json::parse(*line))}});
    }
  } catch (const std::exception& failure) {
    // The session ends here, as raw bytes of the failed request may still be on their way.
    session.end();
    messages.send({{"error", as_error(failure)}});
    return;
  }
  session.end();
}

}  // namespace airgap
