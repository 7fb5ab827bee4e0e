#include "settings/plan.hpp"

#include <array>

#include "settings/engine/withdraw.hpp"
#include "settings/settings.hpp"

namespace airgap {

Setting plan_clock, plan_nofile, plan_inotify, plan_proxy, plan_dns, plan_hosts, plan_ntp,
    plan_fuse, plan_mirror_service, plan_python_clients, plan_conda_client, plan_apt_client,
    plan_python_runtime, plan_runtime_unit, plan_containerd, plan_k3s, plan_kubelet, plan_packages,
    plan_shared_files, note_rivals;

namespace {

// The head keeps its own network settings, or the next `bundle` could not reach the upstreams.
enum class Scope : std::uint8_t { EveryNode, BladesOnly };

struct Listed {
  const char* name;
  Setting* plan;
  Scope scope;
  Risk risk;
};

// Packages come last: they are the one change that a failure further on could not undo.
constexpr auto kSettings = std::to_array<Listed>({
    {"clock", plan_clock, Scope::BladesOnly, Risk::Login},
    {"nofile", plan_nofile, Scope::EveryNode, Risk::Login},
    {"inotify", plan_inotify, Scope::EveryNode, Risk::Login},
    {"proxy", plan_proxy, Scope::BladesOnly, Risk::Sudo},
    {"dns", plan_dns, Scope::BladesOnly, Risk::Login},
    {"hosts", plan_hosts, Scope::BladesOnly, Risk::Login},
    {"ntp", plan_ntp, Scope::BladesOnly, Risk::Login},
    {"fuse", plan_fuse, Scope::EveryNode, Risk::Login},
    {"mirror", plan_mirror_service, Scope::EveryNode, Risk::None},
    {"pip", plan_python_clients, Scope::BladesOnly, Risk::None},
    {"conda", plan_conda_client, Scope::BladesOnly, Risk::None},
    {"apt", plan_apt_client, Scope::BladesOnly, Risk::None},
    {"runtime", plan_python_runtime, Scope::EveryNode, Risk::Login},
    {"shared", plan_shared_files, Scope::EveryNode, Risk::None},
    {"containerd", plan_runtime_unit, Scope::EveryNode, Risk::Login},
    {"containerd", plan_containerd, Scope::EveryNode, Risk::Login},
    {"k3s", plan_k3s, Scope::EveryNode, Risk::Login},
    {"kubelet", plan_kubelet, Scope::EveryNode, Risk::Login},
    {"pods", plan_pod_clients, Scope::EveryNode, Risk::None},
    {"pods", plan_pod_https, Scope::EveryNode, Risk::None},
    {"packages", plan_packages, Scope::EveryNode, Risk::Login},
    {"rivals", note_rivals, Scope::EveryNode, Risk::None},
});

}  // namespace

Plan make_plan(const Facts& facts, const Wishes& wishes) {
  Draft draft{facts};
  for (const auto& setting : kSettings) {
    if (wishes.is_head && setting.scope == Scope::BladesOnly) continue;
    draft.begin_setting(setting.name);
    if (has(wishes.turned_off, setting.name)) withdraw_setting(setting.name, facts, draft);
    setting.plan(facts, wishes, draft);
  }
  Plan plan = std::move(draft).finish();
  for (const Change& change : plan.changes)
    plan.risk =
        std::max(plan.risk, std::ranges::find(kSettings, change.setting, &Listed::name)->risk);
  return plan;
}

}  // namespace airgap
