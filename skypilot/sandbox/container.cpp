#include "skypilot/sandbox/container.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <random>

#include "core/log.hpp"

namespace airgap {
namespace {

constexpr const char* kPodmanRemedy =
    "check that 'podman run' works for you. Without root, it needs the packages uidmap and "
    "fuse-overlayfs, and your lines in /etc/subuid and /etc/subgid";

// The user's own settings for podman may add mounts and variables to every container. crun, its
// usual runtime, refuses a machine with hybrid cgroups.
Command podman_command(const Strings& arguments) {
  Command command{.argv = {"podman", "--runtime=runc", "--cgroup-manager=cgroupfs",
                           "--events-backend=none", "--default-mounts-file=/dev/null"},
                  .environment = {{"CONTAINERS_CONF", "/dev/null"}}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

// podman's own defaults may be more than this process can be granted. It lowers its own limit of
// processes to pid_max, which is 32768 or more.
std::string ulimit_option(const char* name, decltype(RLIMIT_NOFILE) resource, rlim_t most) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return fmt::format("--ulimit={}={}", name, std::min(limit.rlim_max, most));
}

Command podman_run_command(const std::string& name, const std::string& image,
                           const std::vector<SandboxMount>& mounts) {
  Strings arguments{"run",
                    "--rm",
                    "--interactive",
                    "--name=" + name,
                    "--pull=never",
                    "--network=none",
                    "--no-hosts",
                    "--http-proxy=false",
                    "--cgroups=no-conmon",
                    "--pids-limit=-1",
                    "--log-driver=none",
                    "--image-volume=ignore",
                    "--no-healthcheck",
                    "--security-opt=label=disable",
                    "--shm-size=1g",
                    fmt::format("--hostname={}", SandboxContainer::kHostName),
                    ulimit_option("nofile", RLIMIT_NOFILE, 1048576),
                    ulimit_option("nproc", RLIMIT_NPROC, 32768),
                    "--entrypoint=bash"};
  for (const auto& mount : mounts)
    arguments.push_back(fmt::format("--volume={}:{}:{}", mount.source.string(), mount.path,
                                    mount.is_writable ? "rw" : "ro"));
  // Its first process waits for the end of our pipe.
  arguments.insert(arguments.end(), {image, "-c", "echo started; read -r"});
  return podman_command(arguments);
}

// A process with threads cannot enter a user namespace, so a child does, and shares our
// descriptors.
struct SocketOrder {
  int user_namespace, network_namespace, type, place;
};
int open_socket_in_namespace(void* argument) {
  const auto& order = *static_cast<const SocketOrder*>(argument);
  // Root's containers have no user namespace of their own.
  if (::setns(order.user_namespace, CLONE_NEWUSER) != 0 && errno != EINVAL) return errno;
  if (::setns(order.network_namespace, CLONE_NEWNET) != 0) return errno;
  const int socket = ::socket(AF_INET, order.type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket < 0 || ::dup3(socket, order.place, O_CLOEXEC) < 0) return errno;
  return ::close(socket);
}

}  // namespace

void require_sandbox_programs() {
  for (const char* program : {"podman", "runc", "rsync"}) {
    if (find_on_path(program)) continue;
    throw Error{Code::ToolMissing, fmt::format("running a task in a sandbox needs {}", program),
                "run 'sudo apt-get install podman runc rsync uidmap fuse-overlayfs'"};
  }
}

std::string pull_sandbox_image(const std::string& reference) {
  const std::string id{
      trim(run_checked(podman_command({"pull", "--quiet", "--tls-verify=false", reference}),
                       Code::ToolFailed, kPodmanRemedy))};
  // The port is another in each run, so such names would pile up.
  run(podman_command({"untag", id, reference}));
  return id;
}

SandboxContainer::SandboxContainer(const std::string& image,
                                   const std::vector<SandboxMount>& mounts)
    : name_(fmt::format("sky-airgap-{:08x}", std::random_device{}())),
      podman_(podman_run_command(name_, image, mounts)) {
  // Ctrl-C waits for the start: a podman that is killed before it would leave the container behind.
  std::array<char, 4096> buffer{};
  if (read_some(podman_.out.get(), buffer, "podman's output") == 0) {
    std::string complaint;
    while (const std::size_t count = read_some(podman_.err.get(), buffer, "podman's output"))
      complaint.append(buffer.data(), count);
    throw Error{
        Code::ToolFailed,
        "podman could not start the task's image with bash:\n" + last_lines(trim(complaint), 10),
        kPodmanRemedy};
  }
  pid_ = trim(run_checked(podman_command({"inspect", "--format={{.State.Pid}}", name_}),
                          Code::ToolFailed, kPodmanRemedy));
}

// --rm does the same, but `podman run` may take 20 s to notice the end. run() would throw after
// Ctrl-C.
SandboxContainer::~SandboxContainer() {
  try {
    podman_.in.close();
    Child{podman_command({"rm", "--force", "--ignore", "--time=0", name_})}.wait();
  } catch (const Error& error) {
    log_warning(error.cause);
  }
}

Command SandboxContainer::command(const Strings& argv) const {
  Strings arguments{"exec", "--interactive", name_};
  arguments.insert(arguments.end(), argv.begin(), argv.end());
  return podman_command(arguments);
}

Fd SandboxContainer::listen(int type, std::uint16_t port) const {
  const fs::path namespaces = fs::path{"/proc"} / pid_ / "ns";
  const Fd user = open_file(namespaces / "user", O_RDONLY);
  const Fd network = open_file(namespaces / "net", O_RDONLY);
  Fd socket = open_file("/dev/null", O_RDONLY);
  SocketOrder order{user.get(), network.get(), type, socket.get()};
  std::vector<char> stack(256 << 10);
  const pid_t child =
      ::clone(open_socket_in_namespace, stack.data() + stack.size(), CLONE_FILES | SIGCHLD, &order);
  int status = 0;
  check_errno(child < 0 ? child : TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "enter",
              "the sandbox's network");
  if (status != 0) throw os_error(WEXITSTATUS(status), "enter", "the sandbox's network");

  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  check_errno(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              "listen in", "the sandbox");
  if (type == SOCK_STREAM)
    check_errno(::listen(socket.get(), SOMAXCONN), "listen in", "the sandbox");
  return socket;
}

}  // namespace airgap
