#include "bundler/models/hub_choice.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace airgap {
namespace {

// As in huggingface_hub: * also matches a slash, and a final slash means all below.
bool fits_hub_pattern(const std::string& path, const Strings& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::string whole = pattern.ends_with('/') ? pattern + "*" : pattern;
    return ::fnmatch(whole.c_str(), path.c_str(), FNM_NOESCAPE) == 0;
  });
}

// Tells which of a repository's files only repeat its weights, or record its training.
class SpareHubFiles {
 public:
  explicit SpareHubFiles(const std::vector<HubFile>& files) {
    for (const auto& file : files) {
      const fs::path path = file.path;
      if (path.extension() == ".safetensors" && !path.stem().native().starts_with("adapter")) {
        safetensors_.insert(path);
        safetensors_folders_.insert(path.parent_path());
      }
      has_pickles_ = has_pickles_ || fits_hub_pattern(file.path, {"*pytorch_model*.bin"});
    }
  }

  bool includes(const std::string& path) const {
    if (fits_hub_pattern(path, {"runs/", "*.tfevents.*", "*training_args.bin"})) return true;
    if (safetensors_.empty() && !has_pickles_) return false;
    return repeats_safetensors(path) ||
           fits_hub_pattern(
               path, {"onnx/", "*.onnx", "*.onnx[._]data*", "openvino/", "*openvino_model*",
                      "coreml/", "*.mlmodel", "*.mlmodelc/", "*.mlpackage/", "*tf_model*.h5*",
                      "*.tflite", "*flax_model*.msgpack*", "*rust_model.ot", "*.gguf"});
  }

 private:
  // Folder by folder: a part of a model may have no safetensors of its own.
  bool repeats_safetensors(const fs::path& path) const {
    if (!safetensors_.empty() && fits_hub_pattern(path, {"original/*.pth"})) return true;
    if (!safetensors_folders_.contains(path.parent_path())) return false;
    return fits_hub_pattern(path.filename(), {"*pytorch_model*.bin*", "consolidated*.pth"}) ||
           (has({".bin", ".pth", ".pt", ".ckpt"}, path.extension().native()) &&
            safetensors_.contains(fs::path{path}.replace_extension(".safetensors")));
  }

  std::set<fs::path> safetensors_, safetensors_folders_;
  bool has_pickles_ = false;
};

std::string some_hub_paths(const std::vector<HubFile>& files) {
  constexpr std::size_t kMostShown = 4;
  Strings paths;
  for (const auto& file : files) {
    if (paths.size() < kMostShown) paths.push_back(file.path);
  }
  if (files.size() > kMostShown) paths.emplace_back("...");
  return join(paths, ", ");
}

}  // namespace

std::vector<HubFile> choose_hub_files(const HubEntry& entry, const std::vector<HubFile>& files,
                                      Progress& progress) {
  const bool has_patterns = !entry.include.empty() || !entry.exclude.empty();
  const SpareHubFiles spare{files};
  std::vector<HubFile> chosen;
  std::vector<HubFile> left;
  for (const auto& file : files) {
    const bool included = entry.include.empty() || fits_hub_pattern(file.path, entry.include);
    const bool taken = has_patterns ? included && !fits_hub_pattern(file.path, entry.exclude)
                                    : entry.is_dataset() || !spare.includes(file.path);
    (taken ? chosen : left).push_back(file);
  }
  if (chosen.empty()) {
    throw Error{
        Code::Config,
        entry.origin.says(fmt::format("'{}' takes no file; the repository has {}", entry.text(),
                                      files.empty() ? "none" : some_hub_paths(files))),
        "write patterns that match whole paths, such as \"*.json\" or \"onnx/*\""};
  }
  for (const auto& pattern : entry.include) {
    const auto fits = [&](const HubFile& file) { return fits_hub_pattern(file.path, {pattern}); };
    if (std::ranges::any_of(files, fits)) continue;
    progress.warn(
        entry.origin.says(fmt::format("'{}' matches no file of {}", pattern, entry.name())));
  }
  if (!has_patterns && !left.empty()) {
    std::uint64_t size_bytes = 0;
    for (const auto& file : left) size_bytes += file.size_bytes;
    progress.warn(fmt::format(
        "{}: left out {} ({}) of duplicate weights or training logs: {}; include: [\"*\"] takes "
        "all",
        entry.name(), count_of(left.size(), "file"), human_size(size_bytes), some_hub_paths(left)));
  }
  return chosen;
}

}  // namespace airgap
