#include "settings/plan.hpp"

#include <array>

#include "settings/settings.hpp"

namespace airgap {

Setting plan_clock, plan_nofile, plan_inotify, plan_proxy, plan_dns, plan_hosts, plan_ntp,
    plan_fuse, plan_mirror_service, plan_python_clients, plan_conda_client, plan_apt_client,
    plan_python_runtime, plan_runtime_unit, plan_containerd, plan_k3s, plan_kubelet,
    plan_pod_clients, plan_packages, plan_shared_files, note_rivals;

namespace {

// The head keeps its own view of the network, or the next bundle would not find the upstreams.
enum class Scope : std::uint8_t { EveryNode, BladesOnly };

struct Listed {
  const char* name;
  Setting* plan;
  Scope scope;
};

// Packages come last: they are the one change that a failure further on could not undo.
constexpr auto kSettings = std::to_array<Listed>({
    {"clock", plan_clock, Scope::BladesOnly},
    {"nofile", plan_nofile, Scope::EveryNode},
    {"inotify", plan_inotify, Scope::EveryNode},
    {"proxy", plan_proxy, Scope::BladesOnly},
    {"dns", plan_dns, Scope::BladesOnly},
    {"hosts", plan_hosts, Scope::BladesOnly},
    {"ntp", plan_ntp, Scope::BladesOnly},
    {"fuse", plan_fuse, Scope::EveryNode},
    {"mirror", plan_mirror_service, Scope::EveryNode},
    {"pip", plan_python_clients, Scope::BladesOnly},
    {"conda", plan_conda_client, Scope::BladesOnly},
    {"apt", plan_apt_client, Scope::BladesOnly},
    {"runtime", plan_python_runtime, Scope::EveryNode},
    {"shared", plan_shared_files, Scope::EveryNode},
    {"containerd", plan_runtime_unit, Scope::EveryNode},
    {"containerd", plan_containerd, Scope::EveryNode},
    {"k3s", plan_k3s, Scope::EveryNode},
    {"kubelet", plan_kubelet, Scope::EveryNode},
    {"pods", plan_pod_clients, Scope::EveryNode},
    {"packages", plan_packages, Scope::EveryNode},
    {"rivals", note_rivals, Scope::EveryNode},
});

}  // namespace

Plan make_plan(const Facts& facts, const Wishes& wishes) {
  Draft draft{facts};
  for (const auto& setting : kSettings) {
    if (wishes.is_head && setting.scope == Scope::BladesOnly) continue;
    draft.begin_setting(setting.name);
    setting.plan(facts, wishes, draft);
  }
  return std::move(draft).finish();
}

}  // namespace airgap
