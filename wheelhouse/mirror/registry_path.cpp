#include "wheelhouse/mirror/registry_path.hpp"

#include "core/text.hpp"

namespace airgap {

std::optional<RegistryPath> RegistryPath::parse(std::string_view path) {
  if (!path.starts_with(kRegistryPath)) return {};
  const Strings parts = split(path.substr(kRegistryPath.size()), '/');
  if (parts.size() < 3 || !has({"manifests", "blobs", "tags"}, parts[parts.size() - 2])) return {};
  return RegistryPath{join({parts.begin(), parts.end() - 2}, "/"), parts[parts.size() - 2],
                      parts.back()};
}

std::string RegistryPath::text() const {
  return std::string{kRegistryPath} + join({name, kind, reference}, "/");
}

std::optional<ImageName> RegistryPath::image() const {
  if (kind != "manifests") return {};
  return ImageName::parse(name + (contains(reference, ":") ? "@" : ":") + reference);
}

}  // namespace airgap
