#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/digest.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "wheelhouse/store/artifact_kind.hpp"

namespace airgap {

// One thing in a bundle, as its user would name it.
struct Artifact {
  ArtifactKind kind = ArtifactKind::File;
  std::string name, version;
  Blob blob;
};

// What the mirror answers at a path. A path may have one route for each media type.
struct Route {
  std::string path;  // Not percent-encoded, and with no "." segment.
  std::string media_type;
  Blob blob;
  std::optional<std::map<std::string, std::string>> headers;  // Added to the reply.

  bool is_python_index() const;
  void require_plain_headers(std::string_view what) const;
};

// A file of the read-only folder that each blade offers its pods. It takes no room of its own.
struct SharedFile {
  std::string path;  // Relative, with no "." or ".." segment.
  Blob blob;
};

// How to handle a path under `prefix` that has no route. The longest matching prefix wins.
struct Fallback {
  std::string prefix;  // Ends in a slash.
  std::string kind;    // The list in airgap.yaml that would bring it.
  // Where the rest of the path leads when a proxy is set. Ends in a slash and holds no credentials.
  std::string upstream;
};

// The URLs that start with `url`, for which the mirror stands in under mirror_https.
struct OriginPrefix {
  std::string url;   // Ends in a slash.
  std::string path;  // The mirror's own path that answers for it. Empty: only its origin routes do.
  auto operator<=>(const OriginPrefix&) const = default;
};

struct CondaChannel {
  std::string name;  // Served at /conda/NAME/.
  std::string upstream;
};

// One suite of a repository. "http://HOST/PATH" is served at /apt/HOST/PATH/.
struct AptSuite {
  std::string upstream;  // No credentials and no final slash.
  std::string suite;
  Strings components;  // Empty for a flat repository.
  // Binary OpenPGP keys that verify the suite. Absent when its source says trusted=yes.
  std::optional<Blob> keyring;

  std::string mirror_path() const;  // With no final slash.
};

struct AptContent {
  std::string architecture;  // Debian's name for it.
  std::vector<AptSuite> suites;
  // The signed indexes' paragraphs for the bundled debs alone. A blade installs from these, so apt
  // can choose nothing that the bundle lacks.
  std::string packages;
};

// The one environment that `install.runtime` builds.
struct PythonRuntime {
  Strings conda;           // "NAME=VERSION=BUILD", the whole closure.
  Strings pip;             // "NAME==VERSION --hash=sha256:HEX", the closure less what conda brings.
  Blob micromamba;         // Executables for the target.
  std::optional<Blob> uv;  // Present when `pip` is not empty.
};

struct Image {
  std::string registry, repository;  // "docker.io", "library/debian"
  std::string tag;                   // Empty when it was named by digest alone.
  std::string digest;                // "sha256:HEX", of what its name resolves to.

  std::string reference() const;  // REGISTRY/REPOSITORY:TAG, or @DIGEST when it has no tag.
};

struct KubernetesContent {
  std::string version;  // "1.34.3"
  Blob kubeadm, kubelet, kubectl;
  std::string cluster_configuration;  // The JSON that kubeadm chose the images by.
  std::string sandbox_image;
  std::vector<Blob> manifests;  // In the order in which they are applied.
};

inline constexpr std::uint64_t kMaxManifestBytes = 256UL << 20;
inline constexpr std::size_t kMaxManifestEntries = 1000000;

// All that a bundle says about itself.
struct Manifest {
  Target target;
  std::vector<Artifact> artifacts;
  std::vector<Route> routes;
  std::vector<Fallback> fallbacks;
  std::vector<CondaChannel> conda_channels;  // Highest priority first.
  std::optional<AptContent> apt;
  std::optional<PythonRuntime> runtime;
  std::vector<Image> images;
  std::optional<KubernetesContent> kubernetes;
  std::vector<SharedFile> shared;
  std::optional<std::set<OriginPrefix>> origins;  // Present under mirror_https.

  // `what` names the manifest's source in errors. Routes are most of a manifest: given a sink, they
  // go there one by one and are not kept.
  using RouteSink = std::function<void(const Route&)>;
  static Manifest parse(std::string_view text, std::string_view what, const RouteSink& sink = {});
  // Equal content gives equal bytes, in whatever order artifacts, routes and fallbacks were added.
  std::string serialize() const;

  // The user-facing name of each blob, in order.
  Strings labels_of(const std::set<Blob>& wanted) const;
  std::set<Blob> blobs() const;
  std::set<std::string> web_origins() const;  // SCHEME://HOST[:PORT] of each of `origins`.

  // Checks the names that go into paths, configuration files and HTTP headers. `parse` calls this.
  void require_plain_names(std::string_view what) const;
};

inline constexpr std::string_view kPythonIndexPath = "/pypi/simple/";

}  // namespace airgap
