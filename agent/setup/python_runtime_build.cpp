#include "agent/setup/python_runtime_build.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/process.hpp"
#include "core/url.hpp"
#include "protocol/message.hpp"
#include "settings/paths.hpp"

namespace airgap {
namespace {

// Beside the prefix, so that packages are hard-linked into it and /tmp may be small or noexec.
fs::path scratch_of(const fs::path& prefix) { return prefix.string() + ".build"; }

class Toolbox {
 public:
  Toolbox(const Store& store, fs::path scratch, std::function<void()> on_progress)
      : store_(store), scratch_(std::move(scratch)), on_progress_(std::move(on_progress)) {
    fs::create_directories(scratch_ / "tmp");
  }

  // Nothing of the machine's own pip, uv, conda or proxy configuration reaches the tool.
  void run_tool(const Blob& tool, Strings argv) const {
    const fs::path program = scratch_ / argv.at(0);
    fs::copy_file(store_.path_of(tool.digest), program);
    fs::permissions(program, fs::perms::owner_all);
    argv[0] = program;
    run_checked({.argv = std::move(argv),
                 .environment = {{"PATH", environment_value("PATH")},
                                 {"HOME", scratch_},
                                 {"TMPDIR", scratch_ / "tmp"},
                                 {"LC_ALL", "C.UTF-8"}},
                 .inherit_environment = false,
                 .directory = scratch_,
                 .longest_stall = kLongestStall,
                 .on_progress = on_progress_},
                Code::InstallFailed,
                "check that the bundle's target fits this machine, and that its disk has room");
  }

 private:
  const Store& store_;
  fs::path scratch_;
  std::function<void()> on_progress_;
};

}  // namespace

void build_python_runtime(const Content& content, const std::string& mirror, const fs::path& prefix,
                          const std::function<void()>& on_progress) {
  const auto& runtime = content.manifest().runtime;
  if (!runtime) throw std::logic_error{"the bundle has no runtime to build"};
  remove_python_runtime(prefix);
  const fs::path scratch = scratch_of(prefix);
  const Toolbox tools{content.store(), scratch, on_progress};

  Strings create{
      "micromamba",         "create",          "--yes",    "--quiet", "--no-rc",
      "--root-prefix",      scratch / "mamba", "--prefix", prefix,    "--override-channels",
      "--channel-priority", "disabled"};
  for (const auto& channel : content.manifest().conda_channels) {
    create.insert(create.end(),
                  {"--channel", mirror + "/conda/" + percent_encode_path(channel.name)});
  }
  create.insert(create.end(), runtime->conda.begin(), runtime->conda.end());
  tools.run_tool(runtime->micromamba, create);

  if (runtime->uv) {
    write_file(scratch / "requirements.txt", join(runtime->pip, "\n") + "\n");
    // Users cannot write to the prefix, so Python could not cache bytecode later.
    tools.run_tool(
        *runtime->uv,
        {"uv", "pip", "install", "--quiet", "--no-config", "--no-deps", "--require-hashes",
         "--compile-bytecode", "--python", prefix / "bin/python", "--default-index",
         mirror + std::string{kPythonIndexPath}, "--requirement", scratch / "requirements.txt"});
  }
  fs::remove_all(scratch);
  check_errno(::syncfs(open_file(prefix, O_RDONLY).get()), "flush", prefix.native());
  write_atomically(prefix / kPythonReadyMark, "");
}

void remove_python_runtime(const fs::path& prefix) {
  fs::remove(prefix / kPythonReadyMark);
  fs::remove_all(prefix);
  fs::remove_all(scratch_of(prefix));
}

std::uint64_t python_runtime_size_bytes(const Content& content) {
  constexpr std::uint64_t kUnpackedPerPackedByte = 5;
  std::uint64_t total = 0;
  for (const auto& artifact : content.manifest().artifacts) {
    if (artifact.kind == ArtifactKind::Pip || artifact.kind == ArtifactKind::Conda) {
      total += kUnpackedPerPackedByte * artifact.blob.size_bytes;
    } else if (artifact.kind == ArtifactKind::Tool) {
      total += artifact.blob.size_bytes;
    }
  }
  return total;
}

}  // namespace airgap
