#pragma once

#include <string>

#include "settings/wishes.hpp"

namespace airgap {

// Places on a blade that both a setting and the agent know.
inline constexpr const char* kMirrorConfigPath = "/etc/sky-airgap/mirror.json";
inline constexpr const char* kMissLogPath = "/var/lib/sky-airgap/misses.log";
inline constexpr const char* kStoreListPath = "/var/lib/sky-airgap/stores.txt";
inline constexpr const char* kAptSourcesPath = "/etc/apt/sources.list.d/00-sky-airgap.sources";
inline constexpr const char* kPythonRuntimePath = "/opt/sky-airgap/runtime";
// Pods mount this folder at the same path. It has this blade's files for their clients.
inline constexpr const char* kPodFilesDir = "/etc/sky-airgap/pod";
// A symlink to the bundle's shared files, and where pods mount it.
inline constexpr const char* kSharedDir = "/var/lib/sky-airgap/shared";
inline constexpr const char* kSharedDirInPods = "/mnt/sky-airgap";
// The mirror's private keys. Only root may enter the outer folder. The mirror's unit mounts the
// inner one over it, so the mirror finds them in the outer one.
inline constexpr const char* kTlsDir = "/var/lib/sky-airgap/tls";
inline constexpr const char* kTlsKeysDir = "/var/lib/sky-airgap/tls/keys";
inline constexpr const char* kCniPluginDir = "/opt/cni/bin";
inline constexpr const char* kNvidiaRuntimePath = "/usr/bin/nvidia-container-runtime";
// This file exists in a runtime's prefix once the build is complete.
inline constexpr const char* kPythonReadyMark = ".sky-airgap-ready";

inline std::string mirror_url(const Wishes& wishes) {
  return "http://127.0.0.1:" + std::to_string(wishes.mirror_port);
}

inline std::string python_index_url(const Wishes& wishes) {
  return mirror_url(wishes) + "/pypi/simple/";
}

inline std::string authority_path(const std::string& id) {
  return std::string{kPodFilesDir} + "/authority-" + id + ".crt";
}

inline std::string identity_path(const std::string& id, const std::string& folder = kTlsKeysDir) {
  return folder + "/" + id + ".pem";
}

// Each build of the agent has its own path, so that a rollback restores the mirror's old program.
inline std::string agent_path(const std::string& short_hash) {
  return std::string{kStateDir} + "/agents/" + short_hash + "/sky-airgap-agent";
}

}  // namespace airgap
