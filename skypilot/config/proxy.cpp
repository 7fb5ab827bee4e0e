#include <fmt/format.h>

#include <algorithm>

#include "core/proxy_settings.hpp"
#include "skypilot/config/draft.hpp"

// Pods get the HTTPS variables only. The mirror, the probes and the load balancer speak plain HTTP,
// so they never meet the proxy; the Kubernetes API is exempted by its address.

namespace airgap {
namespace {

// Kubernetes expands it in every pod.
constexpr const char* kApiServiceHost = "$(KUBERNETES_SERVICE_HOST)";

bool names_a_proxy(const SkyPlace& variable) {
  return has({"http_proxy", "https_proxy", "all_proxy"}, lower(variable["name"].text())) &&
         (variable["valueFrom"] || !variable["value"].text().empty());
}

bool is_exception_list(const SkyPlace& variable) {
  return lower(variable["name"].text()) == "no_proxy";
}

Strings exceptions_in(const std::string& value) {
  Strings entries;
  for (const auto& entry : split(value, ',')) {
    if (!trim(entry).empty()) entries.emplace_back(trim(entry));
  }
  return entries;
}

std::string with_exceptions(const std::string& value, const Strings& wanted) {
  const Strings present = exceptions_in(value);
  // A star is a wildcard only while it stands alone.
  if (present == Strings{"*"}) return value;
  Strings missing;
  for (const auto& entry : wanted) {
    if (!has(present, entry) && !is_ipv6_range(entry) && entry != "*") add_once(missing, entry);
  }
  if (missing.empty()) return value;
  const std::string kept = value.substr(0, value.find_last_not_of(" \n") + 1);
  return kept + (kept.empty() || kept.ends_with(',') ? "" : ",") + join(missing, ",");
}

void draft_exceptions(const SkyPodEnv& env, const SkyConfigWishes& wishes, SkyConfigDraft& draft) {
  Strings ours{kApiServiceHost};
  ours.insert(ours.end(), wishes.direct_hosts.begin(), wishes.direct_hosts.end());
  for (const auto& list : env.all()) {
    // Clients differ on which spelling wins, so each gets the other's entries too.
    Strings wanted;
    std::vector<SkyPlace> theirs;
    for (const auto& variable : list.named_items()) {
      if (!is_exception_list(variable)) continue;
      theirs.push_back(variable);
      for (const auto& entry : exceptions_in(variable["value"].text())) add_once(wanted, entry);
    }
    const bool exempts_all = wanted == Strings{"*"};
    for (const auto& entry : ours) add_once(wanted, entry);

    bool all_readable = true;
    for (const auto& variable : theirs) {
      const std::string value = variable["value"].text();
      if (variable["valueFrom"]) {
        all_readable = false;
        draft.warn(variable, SkyTopic::Proxy,
                   variable["name"].text() + " comes from elsewhere, so it cannot be extended",
                   "see that it has the Kubernetes API's address, the nodes, the pod and service "
                   "ranges, .svc and .cluster.local");
      } else if (const auto longer = with_exceptions(value, wanted); longer != value) {
        draft.update_variable(variable, SkyTopic::Proxy, longer);
      }
    }
    if (!all_readable || (theirs.empty() && list.key != env.common.key)) continue;
    for (const char* name : {"NO_PROXY", "no_proxy"}) {
      if (list.item_named(name)) continue;
      draft.add_variable(list, SkyTopic::Proxy, name,
                         exempts_all ? "*" : with_exceptions("", wanted));
    }
  }
}

// Recognises our own earlier output: NO_PROXY starts with the API's address, and both spellings of
// HTTPS_PROXY have the same value, the upper-case one after NO_PROXY.
bool proxy_is_from_earlier_run(const SkyPlace& env) {
  const auto list = env.item_named("NO_PROXY");
  const auto capital = env.item_named("HTTPS_PROXY");
  const auto small = env.item_named("https_proxy");
  return list && capital && small && (*list)["value"].text().starts_with(kApiServiceHost) &&
         list->value->offset < capital->value->offset && !(*capital)["value"].text().empty() &&
         (*capital)["value"].text() == (*small)["value"].text();
}

void draft_https_proxy(const SkyPodEnv& env, const std::string& proxy, SkyConfigDraft& draft) {
  const Strings spellings{"HTTPS_PROXY", "https_proxy"};
  bool has_own = false;
  for (const auto& list : env.all()) {
    for (const auto& name : spellings) {
      const auto theirs = list.item_named(name);
      if (!theirs || trim((*theirs)["value"].text(), "/") == trim(proxy, "/")) continue;
      if (proxy_is_from_earlier_run(list)) {
        draft.update_variable(*theirs, SkyTopic::Proxy, proxy);
        continue;
      }
      has_own = has_own || list.key == env.common.key;
      draft.warn(
          *theirs, SkyTopic::Proxy, name + " differs from settings.proxy",
          fmt::format("unless you mean that, drop {}, then run this again", theirs->lines()));
    }
  }
  for (const auto& name : spellings) {
    if (!has_own && !env.common.item_named(name))
      draft.add_variable(env.common, SkyTopic::Proxy, name, proxy);
  }
}

void check_load_balancer_path(const SkyPlace& env, SkyConfigDraft& draft) {
  const auto small = env.item_named("no_proxy");
  const auto obeyed = small ? small : env.item_named("NO_PROXY");
  const bool exempts_all = obeyed && trim((*obeyed)["value"].text()) == "*";
  for (const auto& variable : env.named_items()) {
    const std::string name = variable["name"].text();
    if (names_a_proxy(variable) && lower(name) != "https_proxy" && !exempts_all) {
      draft.fail(variable, SkyTopic::Proxy,
                 fmt::format("{} sends the load balancer's requests for replicas to the proxy: its "
                             "client knows no address ranges, so NO_PROXY cannot exempt them",
                             name),
                 "drop " + variable.lines());
    }
    if (!is_exception_list(variable)) continue;
    for (const auto& entry : exceptions_in(variable["value"].text())) {
      if (!is_ipv6_range(entry)) continue;
      draft.fail(variable, SkyTopic::Proxy,
                 fmt::format("{} has an IPv6 range, on which the load balancer crashes", name),
                 fmt::format("take {} out of it", entry));
    }
  }
}

// The user's proxy may lack a scheme, or have a slash in its password.
void note_proxy_login(const std::string& proxy, Strings& secrets) {
  const std::size_t scheme = proxy.find("://");
  const std::size_t start = scheme == std::string::npos ? 0 : scheme + 3;
  const std::size_t at = proxy.rfind('@');
  if (at != std::string::npos && at > start) add_once(secrets, proxy.substr(start, at - start));
}

}  // namespace

bool sky_pods_have_proxy(const SkyPodEnv& env, const SkyConfigWishes& wishes) {
  return wishes.proxy || std::ranges::any_of(env.all(), [](const SkyPlace& list) {
           return std::ranges::any_of(list.items(), names_a_proxy);
         });
}

void draft_sky_proxy(const SkyPodEnv& env, const SkyConfigWishes& wishes, SkyConfigDraft& draft) {
  for (const auto& list : env.all()) {
    check_load_balancer_path(list, draft);
    for (const auto& variable : list.items()) {
      if (names_a_proxy(variable)) note_proxy_login(variable["value"].text(), draft.review.secrets);
    }
  }
  if (!sky_pods_have_proxy(env, wishes)) return;
  const std::size_t earlier_edits = draft.edits.size();
  draft_exceptions(env, wishes, draft);
  for (const auto& entry : wishes.direct_hosts) {
    if (!is_ipv6_range(entry)) continue;
    draft.review.notes.push_back(fmt::format(
        "NO_PROXY leaves out {}, as the load balancer crashes on an IPv6 range", entry));
  }
  if (wishes.ranges_guessed && draft.edits.size() > earlier_edits) {
    draft.review.notes.emplace_back(
        "NO_PROXY gets the usual pod or service range, as the cluster did not tell its own. If "
        "they differ, set kubernetes.pod_cidr and service_cidr in airgap.yaml");
  }
  if (wishes.proxy) draft_https_proxy(env, *wishes.proxy, draft);
}

}  // namespace airgap
