#include "agent/cluster/pods.hpp"

#include "agent/cluster/cri.hpp"
#include "agent/cluster/membership.hpp"
#include "agent/setup/gather.hpp"
#include "agent/setup/live_machine.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "core/process.hpp"
#include "core/proxy_settings.hpp"
#include "settings/containers/container_host.hpp"
#include "settings/containers/containerd_config.hpp"
#include "settings/containers/rancher.hpp"

namespace airgap {
namespace {

using namespace std::chrono_literals;

std::string runtime_pid() {
  const std::string unit = runtime_unit_of(Tree{});
  if (unit.empty()) return {};
  const std::string pid{
      trim(output_or_nothing({"systemctl", "show", "--value", "--property=MainPID", unit}))};
  return pid == "0" ? "" : pid;
}

std::string containerd_child_of(const std::string& parent) {
  for (const auto& process : fs::directory_iterator{"/proc"}) {
    try {
      const std::string program = split(read_file(process.path() / "cmdline"), '\0').front();
      if (fs::path{trim(program)}.filename() == "containerd" &&
          trim(value_after(read_file(process.path() / "status"), "PPid:")) == parent) {
        return process.path().filename();
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended, or is no process.
    }
  }
  return {};
}

Strings containerd_dump_command() {
  const fs::path config = containerd_config_path(Tree{});
  // containerd fails if --config names a missing file.
  if (!fs::exists(config)) return {"containerd", "config", "dump"};
  return {"containerd", "--config", config, "config", "dump"};
}

void count_container(const fs::path& bundle, PodCensus& census) try {
  const Json notes = Json::parse(read_file(bundle / "config.json")).at("annotations");
  const std::string space = notes.at("io.kubernetes.cri.sandbox-namespace");
  if (notes.at("io.kubernetes.cri.container-type") != "sandbox") {
    const std::string image = notes.at("io.kubernetes.cri.image-name");
    if (is_system_namespace(space) && !image.starts_with("sha256:"))
      add_once(census.system_images, image);
  } else if (const auto limit = limit_of_process(read_file(bundle / "init.pid"))) {
    census.pods.push_back(
        {space + "/" + notes.at("io.kubernetes.cri.sandbox-name").get<std::string>(), *limit});
  }
} catch (const std::exception& failure) {
  log_debug(failure.what());  // The container has just ended, or is not part of a pod.
}

}  // namespace

fs::path cri_socket_of(const Tree& tree) {
  return Rancher::on(tree) ? "/run/k3s/containerd/containerd.sock"
                           : ContainerdConfig{tree}.socket();
}

void gather_image_facts(Facts& facts) {
  const std::string unit = runtime_unit_of(facts.tree);
  if (!facts.active_units.contains(unit)) return;
  const auto rancher = Rancher::on(facts.tree);
  const std::string config =
      rancher ? facts.tree.text(rancher->data_dir() / "agent/etc/containerd/config.toml")
              : output_or_nothing(containerd_dump_command());
  facts.sandbox_image = value_after(config, "sandbox_image =");
  if (facts.sandbox_image.empty()) facts.sandbox_image = value_after(config, " sandbox =");
  try {
    facts.present_images = CriImages{cri_socket_of(facts.tree)}.list();
  } catch (const Error& error) {
    log_debug(error.cause);  // Docker's containerd has no CRI.
  }
  if (has(facts.present_images, "docker.io/" + facts.sandbox_image))
    facts.present_images.push_back(facts.sandbox_image);
}

PodCensus take_pod_census() {
  PodCensus census;
  for (const fs::path state : {"/run/containerd", "/run/k3s/containerd"}) {
    std::error_code absent;
    for (const auto& entry :
         fs::directory_iterator{state / "io.containerd.runtime.v2.task/k8s.io", absent}) {
      count_container(entry.path(), census);
    }
  }
  std::ranges::sort(census.pods, {}, &PodCensus::Pod::name);
  std::ranges::sort(census.system_images);
  return census;
}

std::optional<FileLimit> runtime_limit() {
  const std::string pid = runtime_pid();
  return pid.empty() ? std::nullopt : limit_of_process(pid);
}

std::optional<std::map<std::string, std::string>> runtime_environment() {
  std::string pid = runtime_pid();
  // k3s wipes its own environment. Its containerd child pulls the images, so read the child's.
  if (!pid.empty() && Rancher::on(Tree{})) pid = containerd_child_of(pid);
  if (pid.empty()) return {};
  return variables_in(split(read_file("/proc/" + pid + "/environ"), '\0'));
}

void restart_runtime_unit(const std::string& unit) {
  const char* remedy = "see 'journalctl -u containerd' there, and /etc/containerd/config.toml";
  if (unit == kContainerdUnit)
    run_checked({.argv = containerd_dump_command(), .timeout = 30s}, Code::ServiceFailed, remedy);
  // With any KillMode but "process", restarting the runtime kills the pods.
  const std::string mode{
      trim(output_or_nothing({"systemctl", "show", "--value", "--property=KillMode", unit}))};
  if (mode != "process" && !take_pod_census().pods.empty()) {
    throw Error{Code::ServiceFailed,
                unit + " has KillMode=" + mode + ", so its restart would end the running pods",
                "set KillMode=process in that unit"};
  }
  restart_unit(unit);
  if (unit != kContainerdUnit) return;
  // containerd keeps running even when a plugin fails to load its configuration.
  for (const auto& line : lines_of(output_or_nothing({"ctr", "plugins", "list"}))) {
    const Strings words = words_of(line);
    if (words.size() > 2 && words.back() == "error" &&
        (words[1] == "cri" || contains(words[0], ".cri."))) {
      throw Error{Code::ServiceFailed, "containerd's CRI plugin refuses the new configuration",
                  remedy};
    }
  }
}

}  // namespace airgap
