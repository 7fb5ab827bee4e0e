#include <fcntl.h>
#include <fmt/format.h>
#include <nss.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "agent/doctor/probe_pod.hpp"
#include "agent/router.hpp"
#include "agent/setup/probation.hpp"
#include "agent/store/mirror_daemon.hpp"
#include "core/error.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"
#include "wheelhouse/mirror/tls.hpp"

namespace airgap {
namespace {

constexpr const char* kUsage =
    "sky-airgap starts this program on each blade; there is no need to run it by hand.\n\n"
    "  sky-airgap-agent session [--root DIR]   answer the head's requests on standard input\n"
    "  sky-airgap-agent mirror CONFIG          serve the blade's mirror\n"
    "  sky-airgap-agent probe TOKEN            be the probe pod of 'doctor'\n"
    "  sky-airgap-agent guard RUN              undo that setup if it is never confirmed\n"
    "  sky-airgap-agent undo-at-boot           undo a setup that a power cut left unconfirmed\n"
    "  sky-airgap-agent --version\n";

void serve_head(const std::optional<fs::path>& root) {
  // A change that has begun is finished or undone, also when the head goes away.
  for (const int number : {SIGPIPE, SIGHUP}) std::signal(number, SIG_IGN);
  ::prctl(PR_SET_NAME, "sky-airgap-agent");  // The name is lost if run by descriptor.
  for (const int own_file : {3, 4}) ::fcntl(own_file, F_SETFD, FD_CLOEXEC);
  ::umask(022);
  ::setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 1);
  PipeStream stream{STDIN_FILENO, STDOUT_FILENO};
  run_session(stream, root);
}

int run_agent(const Strings& arguments) {
  // Any other NSS source would load the blade's shared libraries into this static program.
  ::__nss_configure_lookup("hosts", "files dns");
  ignore_openssl_configuration();
  if (arguments == Strings{"session"}) {
    serve_head({});
  } else if (arguments.size() == 3 && arguments[0] == "session" && arguments[1] == "--root") {
    serve_head(arguments[2]);
  } else if (arguments.size() == 2 && arguments[0] == "mirror") {
    run_mirror_daemon(arguments[1]);
  } else if (arguments.size() == 2 && arguments[0] == "probe") {
    run_probe_pod(arguments[1]);
  } else if (arguments.size() == 2 && arguments[0] == "guard") {
    run_guard(parse_number(arguments[1]).value_or(0));
  } else if (arguments == Strings{"undo-at-boot"}) {
    run_undo_at_boot();
  } else if (arguments == Strings{"--version"}) {
    fmt::print("sky-airgap-agent {}\n", program_version());
  } else {
    const bool asked = arguments == Strings{"--help"};
    fmt::print(asked ? stdout : stderr, "{}", kUsage);
    return asked ? 0 : exit_status(Code::Usage);
  }
  return 0;
}

}  // namespace
}  // namespace airgap

int main(int argc, char** argv) try {
  return airgap::run_agent({argv + 1, argv + argc});
} catch (const std::exception& exception) {
  const airgap::Error error = airgap::as_error(exception);
  std::fputs(airgap::describe(error).c_str(), stderr);
  return airgap::exit_status(error.code);
}
