#include "node-setup/doctor/log_reader.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "node-setup/doctor/doctor.hpp"

namespace airgap {
namespace {

struct KnownCause {
  const char* fault;
  bool fatal;
  Strings signs;  // One match is enough.
  std::string cause, remedy;
};

// Fatal causes are ordered so that a root cause comes before its possible effects.
std::vector<KnownCause> known_causes() {
  Strings in_a_cloud;
  for (const char* cloud : {"AWS", "GCP", "Azure", "OCI", "IBM", "Lambda", "RunPod", "Nebius"}) {
    in_a_cloud.push_back(std::string{"controller*[1x "} + cloud + "(");
  }
  return {
      {"controller-in-cloud", true, in_a_cloud,
       "SkyPilot started its controller in a public cloud. A task that names Kubernetes does not "
       "bind the controller",
       "run 'sky-airgap sky config', which pins the serve and jobs controllers to Kubernetes. Then "
       "take the stray controller down"},
      {"dns-loop",
       true,
       {"plugin/loop: Loop"},
       "CoreDNS was given a loopback resolver, and so asks itself",
       "set settings.dns, run 'sky-airgap node setup', then recreate the CoreDNS pods"},
      {"image-not-pulled",
       true,
       {"ErrImagePull", "ImagePullBackOff", "failed to pull image", "failed to get sandbox image"},
       "an image could not be pulled",
       "add it to bundle.images, then run 'sky-airgap bundle' and 'sky-airgap node setup'"},
      {"pod-no-dns",
       true,
       {"Temporary failure in name resolution", "Temporary failure resolving",
        "Could not resolve host", "Name or service not known",
        "failed to lookup address information"},
       "a DNS lookup in the pod failed, as it asked for a package index or another host outside. A "
       "pod gets neither the host's proxy nor the mirror by itself",
       "run 'sky-airgap sky config', which gives SkyPilot's pods the mirror and settings.proxy. If "
       "a name inside the site failed, run 'sky-airgap doctor'"},
      {"sky-internet-check",
       true,
       {"Network is not available", "Network seems down", "due to network error"},
       "SkyPilot's own internet check failed, so it does not look at its jobs or services",
       "run 'sky-airgap sky setup' and 'sky api stop', then recreate the controllers"},
      {"sky-catalog",
       true,
       {"Failed to fetch*catalog"},
       "SkyPilot tried to download its catalog",
       "run 'sky-airgap sky setup', which places one and keeps SkyPilot to Kubernetes"},
      {"proxy-failed",
       true,
       {"Cannot connect to proxy", "Unable to connect to proxy", "proxyconnect tcp",
        "Proxy Authentication Required"},
       "the proxy did not answer, or refused",
       "run 'sky-airgap doctor', which tries it from each layer"},
      {"not-bundled",
       true,
       {"No matching distribution found", "was not found in the package registry",
        "Unable to locate package", "PackagesNotFoundError"},
       "a package was not found",
       "run 'sky-airgap bundle --add-missing', then 'sky-airgap node setup'"},
      {"out-of-files",
       true,
       {"Too many open files"},
       "a process ran out of open files",
       "raise settings.nofile, run 'sky-airgap node setup', and recreate the pod"},
      {"out-of-tasks",
       true,
       {"thread: Resource temporarily unavailable", "pthread_create failed",
        "can't start new thread"},
       "a process could not start a thread: the pod's task limit is too low",
       "set settings.nofile, which lifts that limit too, and run 'sky-airgap node setup'"},
      {"disk-full",
       true,
       {"No space left on device", "low on resource: ephemeral-storage"},
       "a node's disk is full",
       "run 'sky-airgap doctor' to find the node"},
      {"container-not-created",
       true,
       {"Failed to create container while launching the node"},
       "a container was not created, and the log does not say why",
       "see the pod's events with 'kubectl get events', and check that its init containers' images "
       "are in bundle.images"},
      {"nofile",
       false,
       {"failed to set the NOFILE resource limit", "setrlimit(RLIMIT_NOFILE)"},
       "the pod could not raise its open-file limit. That limit comes from the container runtime, "
       "not from limits.conf, and a privileged pod is not the cure",
       std::string{"set settings.nofile, run 'sky-airgap node setup', and recreate the pod. "} +
           kPrlimitNote},
  };
}

// "I 03-02 09:15:01 file.py:126] " and "(name, pid=1) " may stand before each piece of a wrapped
// line.
std::string_view without_log_prefix(std::string_view line) {
  for (line = trim(line, " \t>|");;) {
    const std::size_t source = line.find(".py:");
    std::size_t end = source < 64 ? line.find(']', source) : std::string_view::npos;
    if (end > source + 10) end = std::string_view::npos;
    if (end == std::string_view::npos && line.starts_with('(') &&
        line.find("pid=") < line.find(')'))
      end = line.find(')');
    if (end == std::string_view::npos) return line;
    line = trim(line.substr(end + 1));
  }
}

std::string without_colours(std::string line) {
  for (std::size_t at = line.find("\x1b["); at != std::string::npos; at = line.find("\x1b[", at)) {
    line.erase(at, std::min(line.find_first_not_of("0123456789;?", at + 2), line.size()) - at + 1);
  }
  return line;
}

// A terminal wraps anywhere, even inside a word, so matching ignores white space.
std::string squeezed(std::string_view text) { return lower(join(words_of(text), "")); }

// A "*" in a sign stands for up to 40 characters.
std::size_t find_sign(const std::string& text, const std::string& sign) {
  const Strings parts = split(squeezed(sign), '*');
  for (std::size_t at = text.find(parts[0]); at != std::string::npos;
       at = text.find(parts[0], at + 1)) {
    if (parts.size() == 1 ||
        contains(std::string_view{text}.substr(at + parts[0].size(), 40 + parts[1].size()),
                 parts[1]))
      return at;
  }
  return std::string::npos;
}

}  // namespace

std::vector<LogCause> causes_in_log(std::string_view log) {
  std::string text;
  std::vector<std::size_t> line_starts;
  for (const auto& line : lines_of(decode_text(log))) {
    line_starts.push_back(text.size());
    text += squeezed(without_log_prefix(without_colours(line)));
  }
  std::vector<LogCause> causes;
  for (const auto& known : known_causes()) {
    std::size_t first = std::string::npos;
    for (const auto& sign : known.signs) first = std::min(first, find_sign(text, sign));
    if (first == std::string::npos) continue;
    const auto line = std::ranges::upper_bound(line_starts, first) - line_starts.begin();
    causes.push_back({known.fault, known.fatal, static_cast<int>(line), known.cause, known.remedy});
  }
  return causes;
}

}  // namespace airgap
