#include "skypilot/sandbox/pod_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>

#include "embedded/kSandboxScript.hpp"
#include "protocol/offer.hpp"
#include "settings/paths.hpp"
#include "settings/settings.hpp"
#include "wheelhouse/store/store.hpp"

namespace airgap {
namespace {

fs::path created_folder(const fs::path& path) {
  fs::create_directories(path);
  return fs::absolute(path);
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  return is_below(path, fs::weakly_canonical(fs::absolute(folder)));
}

// As SkyPilot does, this skips what .skyignore or else .gitignore lists.
void copy_for_sandbox(const fs::path& source, const fs::path& target) {
  const bool is_folder = fs::is_directory(source);
  const char* ignore_file =
      is_folder && fs::exists(source / ".skyignore") ? ".skyignore" : ".gitignore";
  run_checked(
      {.argv = {"rsync", "--recursive", "--links", "--perms", "--chmod=u+w,a+rX",
                fmt::format("--filter=dir-merge,- {}", ignore_file), "--exclude=/airgap.bundle*",
                "--exclude=/airgap.delta.bundle*", is_folder ? source / "" : source, target}},
      Code::ToolFailed,
      "check that you can read the task's files, and that the cache has room for them");
}

bool spares_home(const fs::path& written_home, const fs::path& source, const fs::path& task_file) {
  const fs::path home = fs::weakly_canonical(written_home);
  const fs::path real = fs::weakly_canonical(fs::absolute(source));
  const fs::path folder = fs::weakly_canonical(fs::absolute(task_file).parent_path());
  if (lies_within(home, real)) return false;
  if (lies_within(real, fs::current_path()) && !lies_within(home, fs::current_path())) return true;
  if (!lies_within(home, folder)) return lies_within(real, folder);
  // The task lies in the home itself. Credentials live in its hidden files, which may be links.
  const auto is_hidden = [](const fs::path& path, const fs::path& top) {
    return path.native().starts_with((top / ".").native());
  };
  return lies_within(real, folder) && !is_hidden(real, home) &&
         !is_hidden(fs::absolute(source).lexically_normal(), written_home);
}

}  // namespace

bool is_tasks_own(const fs::path& source, const fs::path& task_file) {
  const passwd* caller = ::getpwnam(environment_value("SUDO_USER").value_or("").c_str());
  return (caller == nullptr || spares_home(caller->pw_dir, source, task_file)) &&
         spares_home(home_directory(), source, task_file);
}

SandboxFolder::SandboxFolder(const fs::path& cache_dir)
    : cache_dir_(cache_dir), folder_(created_folder(cache_dir / "sandbox")) {
  for (const char* name : {"shared", "own/files"}) fs::create_directories(folder_ / name);
  write_file(folder_ / "own/sandbox.sh", kSandboxScript);
  write_file(folder_ / "hosts",
             fmt::format("127.0.0.1 localhost {}\n::1 localhost\n", SandboxContainer::kHostName));
  write_file(folder_ / "resolv.conf", "nameserver 127.0.0.1\n");
  write_file(folder_ / "sudoers", "Defaults env_keep += \"http_proxy no_proxy\"\n");
}

void SandboxFolder::add_node_files(const BundleFile& bundle, const std::string& authority,
                                   const Strings& pythons) {
  Offer offer = offer_of(bundle.manifest(), kStateDir);
  for (const auto& python : pythons) add_once(offer.conda_pythons, python);
  const Facts facts{.tree = Tree{created_folder(folder_ / "node")}, .offer = offer};
  const Wishes wishes{.builds_cluster = true, .address = "127.0.0.1"};
  Draft draft{facts};
  plan_pod_clients(facts, wishes, draft);
  plan_pod_https(facts, wishes, draft);
  for (const Change& change : std::move(draft).finish().changes) {
    const auto* file = std::get_if<PathChange>(&change.what);
    if (file == nullptr || !file->after || file->after->kind != Entry::Kind::File) continue;
    write_file(facts.tree.locate(file->path), file->after->bytes);
    fs::permissions(facts.tree.locate(file->path), static_cast<fs::perms>(file->after->mode));
  }
  write_file(facts.tree.locate(authority_path("sandbox")), authority);

  const Store cache{cache_dir_};
  for (const SharedFile& file : bundle.manifest().shared) {
    const fs::path path = (folder_ / "shared" / file.path).lexically_normal();
    if (!is_below(path, folder_ / "shared"))
      throw Error{
          Code::BundleDamaged,
          fmt::format("the bundle's shared file '{}' has no plain relative path", file.path),
          "make a new bundle with 'sky-airgap bundle'"};
    fs::create_directories(path.parent_path());
    // A link spares the copy of a model.
    std::error_code failed;
    if (cache.has(file.blob)) fs::create_hard_link(cache.path_of(file.blob.digest), path, failed);
    if (fs::exists(path)) continue;
    const Fd copy = open_file(path, O_WRONLY | O_CREAT);
    bundle.read_checked(
        file.blob, [&](std::string_view bytes) { write_all(copy.get(), bytes, path.native()); });
  }
}

Strings SandboxFolder::add_task_files(const RunnableTask& task, const Strings& shared_paths,
                                      Progress& progress) {
  for (const auto& script : task.scripts) {
    // On the script's first line, so that the others keep their numbers.
    write_file(folder_ / "own" / script.name,
               fmt::format(". {}/sandbox.sh enter; trap \"$SANDBOX_TRAP\" DEBUG; {}\n", kSandboxDir,
                           script.text));
  }
  Strings arguments;
  for (const auto& mount : task.mounts) {
    const fs::path source = fs::weakly_canonical(fs::absolute(mount.source));
    if (!fs::exists(source)) {
      throw Error{Code::Config,
                  mount.origin.says(fmt::format("there is no '{}'", mount.source.string())),
                  "run this in the folder where you would run 'sky launch'"};
    }
    if (!is_tasks_own(mount.source, task.file) &&
        std::ranges::none_of(shared_paths, [&](const std::string& path) {
          return lies_within(source, expand_home(path));
        })) {
      progress.warn(
          mount.origin.says(fmt::format("the sandbox goes without '{0}', which may hold your "
                                        "private files; '--share {0}' copies it in",
                                        source.string())));
      continue;
    }
    const std::string name = "files/" + std::to_string(arguments.size() / 2);
    copy_for_sandbox(source, folder_ / "own" / name);
    arguments.insert(arguments.end(), {fmt::format("{}/{}", kSandboxDir, name), mount.path});
  }
  return arguments;
}

Fd SandboxFolder::add_pipe(const std::string& name) {
  const fs::path path = folder_ / "own" / name;
  check_errno(::mkfifo(path.c_str(), 0600), "create", path.native());
  fs::permissions(path, fs::perms::others_write | fs::perms::group_write, fs::perm_options::add);
  return open_file(path, O_RDWR | O_NONBLOCK);
}

std::vector<SandboxMount> SandboxFolder::publish() const {
  using enum fs::perms;
  for (const auto& entry : fs::recursive_directory_iterator{folder_.path()}) {
    if (entry.is_symlink() || entry.is_fifo()) continue;
    fs::permissions(
        entry, group_read | others_read | (entry.is_directory() ? group_exec | others_exec : none),
        fs::perm_options::add);
  }
  fs::permissions(folder_ / "sudoers", owner_read | group_read);
  const fs::path pod = folder_ / ("node" + std::string{kPodFilesDir});
  return {{folder_ / "own", kSandboxDir},
          {pod, kPodFilesDir},
          {pod / "apt.conf", "/etc/apt/apt.conf.d/99sky-airgap"},
          {folder_ / "shared", kSharedDirInPods},
          {folder_ / "sudoers", "/etc/sudoers.d/sky-airgap-sandbox"},
          {folder_ / "resolv.conf", "/etc/resolv.conf"},
          {folder_ / "hosts", "/etc/hosts", true}};
}

}  // namespace airgap
