#include "agent/session.hpp"

#include <fmt/format.h>

#include "agent/checks.hpp"
#include "agent/cluster_member.hpp"
#include "agent/debs.hpp"
#include "agent/examine.hpp"
#include "agent/gather.hpp"
#include "agent/live_machine.hpp"
#include "agent/pods.hpp"
#include "agent/probe_pod.hpp"
#include "core/json.hpp"
#include "settings/container_host.hpp"
#include "settings/paths.hpp"
#include "settings/plan.hpp"
#include "wheelhouse/misses.hpp"

namespace airgap {
namespace {

std::chrono::milliseconds skew_from(std::int64_t head_time_ms) {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()) -
         milliseconds{head_time_ms};
}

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

class Session {
 public:
  Session(PipeStream& stream, Messages& messages, const std::optional<fs::path>& root)
      : stream_(stream), messages_(messages), tree_(root.value_or("/")), live_(!root) {}

  Json answer(const Json& request) {
    const std::string name = request.at("request");
    if (name == "greet") {
      Greeting greeting = live_ ? greet() : Greeting{};
      greeting.last_run = Journal{tree_}.last_run();
      return greeting;
    }
    if (name == "assess") return assess(request);
    if (name == "stage") return stage(request.at("blobs").get<std::vector<Blob>>());
    if (name == "apply") return apply(request.at("run"));
    if (name == "service-limit") return limit_of_new_service().value_or(FeltLimit{});
    if (name == "misses") return MissLog::parse(tree_.text(kMissLogPath));
    if (name == "rollback")
      return undo(request.at("keep_edited") ? OnEdited::Keep : OnEdited::Refuse);
    if (name == "accelerator") return accelerator_product();
    if (name == "pod-census") return take_pod_census();
    if (name == "examine") return examine(request);
    if (name == "probe")
      return order_probe_pod(request.at("pod"), request.at("order").get<ProbeOrder>());
    if (name == "run") return run_for_head(request);
    if (name == "run-at-end") return last_command_ = request.at("argv").get<Strings>();
    if (name == "cluster-prepare") {
      const Fd held = take_lock();
      return prepare_cluster_member(request.at("wishes").get<MemberWishes>(), machine());
    }
    if (name == "cluster-reset") {
      const Fd held = take_lock();
      return reset_cluster_member(machine());
    }
    throw std::invalid_argument{"the agent knows no request " + name};
  }

  // Cleans up in the cluster, also when the head has gone away.
  void end() const {
    if (!last_command_.empty()) run({.argv = last_command_, .timeout = std::chrono::seconds{60}});
  }

 private:
  Machine& machine() { return live_ ? static_cast<Machine&>(live_machine_) : mounted_machine_; }

  // The root folder is always there, so taking the lock leaves nothing behind.
  Fd take_lock() const {
    auto held = try_lock(tree_.root());
    if (!held) {
      throw Error{Code::Busy, "another setup or rollback is at work there",
                  "wait for it to end, then run the same command again"};
    }
    return std::move(*held);
  }

  // For the rest of the session. sshd may take hours to notice a head that has lost power.
  void lock() {
    if (!lock_) lock_ = take_lock();
    stream_.end_after_silence(std::chrono::minutes{3});
  }

  void announce(const std::string& doing) try {
    messages_.send({{"doing", doing}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work goes on without the head.
  }

  Undone undo(OnEdited on_edited) {
    lock();
    return roll_back(Journal{tree_}, machine(), on_edited);
  }

  // A runtime that is there stays, whoever installed it: an upgrade could end its pods.
  void add_cluster_debs() {
    if (!joins_our_cluster({.tree = tree_}, supplies_.wishes)) return;
    const bool has_runtime =
        tree_.exists("/usr/bin/containerd") || tree_.exists("/usr/local/bin/containerd");
    for (const std::string name : kClusterDebs) {
      if (!has_runtime || (name != "containerd" && name != "runc"))
        add_once(supplies_.wishes.install_apt, name);
    }
  }

  Json examine(const Json& request) {
    const Examination found =
        examine_machine(request.at("wishes").get<Wishes>(), skew_from(request.at("time_ms")));
    if (!found.sandbox_image.empty()) install_agent(tree_);  // The probe pod mounts it.
    return {{"findings", found.findings},
            {"image", found.sandbox_image},
            {"agent", installed_agent_path()},
            {"mirror_port", installed_mirror_config(tree_).value_or(MirrorConfig{}).port}};
  }

  void receive_wishes(const Json& request) {
    supplies_.clock_skew = skew_from(request.at("time_ms"));
    request.at("wishes").get_to(supplies_.wishes);
    add_cluster_debs();
    std::string manifest;
    messages_.receive_bytes(request.at("manifest_bytes"),
                            [&](std::string_view bytes) { manifest += bytes; });
    if (!manifest.empty()) {
      content_.emplace(tree_, supplies_.wishes.store_dir, std::move(manifest));
    } else if (request.at("use_installed")) {
      content_ = Content::installed(tree_);
    }
    supplies_.content = content_ ? &*content_ : nullptr;
  }

  Facts gather_facts(Strings& notes) const {
    Facts facts{.tree = tree_};
    if (live_) {
      gather_live_facts(facts);
      facts.clock_skew_s = std::chrono::round<std::chrono::seconds>(supplies_.clock_skew).count();
    }
    if (!content_) return facts;
    // A head of another OS can still serve the bundle, and run its runtime.
    Target target = content_->manifest().target;
    const bool foreign_head = supplies_.wishes.is_head && target.os != this_os();
    if (foreign_head) target.os = this_os();
    check_target(facts, target);
    facts.offer = content_->offer();
    if (live_) gather_image_facts(facts);
    if (const Strings& wished = supplies_.wishes.install_apt; live_ && !wished.empty()) {
      if (foreign_head) {
        notes.push_back("the bundle's debs are for another OS; install these with its own apt: " +
                        join(wished, " "));
      } else {
        facts.debs_to_install = BundledDebs{*content_}.simulate(wished);
      }
    }
    return facts;
  }

  // "purpose" is "setup", "dry-run" or "status". Only the first may lead to a change.
  Assessment assess(const Json& request) {
    receive_wishes(request);
    const Wishes& wishes = supplies_.wishes;
    const std::string purpose = request.at("purpose");
    Assessment found{.unfinished = Journal{tree_}.pending().has_value()};
    if (purpose == "setup") {
      lock();
      if (Journal{tree_}.pending()) {
        announce("undoing a setup that was cut short");
        found.notes = undo(OnEdited::Keep).notes;
        found.notes.emplace_back("an earlier run was cut short; its changes were undone first");
      }
      found.unfinished = false;
    }

    const Facts facts = gather_facts(found.notes);
    Plan plan = make_plan(facts, wishes);
    if (purpose != "status") {
      if (live_) check_servers(wishes);
      if (live_ && content_) check_mirror_port(facts, wishes);
      if (content_) check_disk_space(facts, wishes, *content_, plan.changes);
    }
    found.changes = changes_ = std::move(plan.changes);
    found.notes.insert(found.notes.end(), plan.notes.begin(), plan.notes.end());
    if (content_) found.missing_blobs = content_->missing_blobs();
    found.lacks_bundle = !content_ && request.at("use_installed");
    found.installed_generation = installed_generation();
    return found;
  }

  std::string installed_generation() const {
    return installed_mirror_config(tree_).value_or(MirrorConfig{}).generation;
  }

  // The blobs' bytes follow the request, in its order.
  Json stage(const std::vector<Blob>& blobs) {
    lock();
    if (content_ || (live_ && !changes_.empty())) install_agent(tree_);
    if (!content_) return Json::object();
    Store& store = content_->store();
    store.remove_partial_files();
    for (const auto& blob : blobs) {
      store.add_stream(
          [&](const ByteSink& sink) { messages_.receive_bytes(blob.size_bytes, sink); },
          blob.digest);
    }
    content_->store_manifest();
    return Json::object();
  }

  Json apply(std::uint64_t run) {
    lock();
    const std::string old_generation = installed_generation();
    apply_changes(changes_, Journal{tree_}.for_run(run), machine(), [&](const Change& change) {
      if (std::holds_alternative<ActionChange>(change.what)) announce(summary_of(change));
    });
    // What the old bundle lacked says nothing of the new one.
    if (installed_generation() != old_generation && tree_.exists(kMissLogPath)) {
      fs::resize_file(tree_.locate(kMissLogPath), 0);
    }
    return installed_generation();
  }

  PipeStream& stream_;
  Messages& messages_;
  Tree tree_;
  bool live_;
  Fd lock_;
  std::optional<Content> content_;
  Supplies supplies_;
  LiveMachine live_machine_{supplies_};
  MountedMachine mounted_machine_{tree_, supplies_};
  std::vector<Change> changes_;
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
