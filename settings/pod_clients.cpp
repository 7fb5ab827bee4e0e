#include <fmt/format.h>

#include "core/url.hpp"
#include "settings/container_host.hpp"
#include "settings/settings.hpp"

namespace airgap {

// Pods mount these from the node that they run on. A file reaches what a variable does not: apt
// under sudo.
void plan_pod_clients(const Facts& facts, const Wishes& wishes, Draft& draft) {
  if (!facts.offer || wishes.address.empty() || runtime_to_configure(facts, wishes).empty()) return;
  const std::string mirror = "http://" + host_and_port(wishes.address, wishes.mirror_port);
  draft.drop_in("/etc/sky-airgap/pod/pip.conf",
                fmt::format("[global]\nindex-url = {}/pypi/simple/\ntrusted-host = {}\n", mirror,
                            wishes.address));
  std::string apt = apt_options(*facts.offer, wishes, mirror);
  if (wishes.proxy) apt += apt_proxy_options(*wishes.proxy);
  draft.drop_in("/etc/sky-airgap/pod/apt.conf", apt);
}

}  // namespace airgap
