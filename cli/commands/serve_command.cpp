#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/config/trust.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/authority.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"

namespace airgap {
namespace {

IssuedCertificate certificate_for(const BundleFile& bundle, const ReaderArguments& arguments) {
  if (!bundle.manifest().origins) {
    throw Error{
        Code::Usage,
        fmt::format("--ca-out needs the origins, which '{}' does not record", arguments.bundle),
        "set 'mirror_https: true' in airgap.yaml, and run 'sky-airgap bundle' again"};
  }
  if (std::error_code absent; fs::equivalent(arguments.authority_file, arguments.bundle, absent))
    throw Error{Code::Usage, "--ca-out names the bundle", "give the certificate a file of its own"};
  Strings hosts;
  for (const auto& origin : bundle.manifest().web_origins()) {
    if (const auto url = Url::parse(origin); url && url->scheme == "https")
      add_once(hosts, url->host);
  }
  return issue_certificate(hosts);
}

}  // namespace

int serve_command(const CommonOptions& common, const ReaderArguments& arguments) {
  const std::string& file = arguments.bundle;
  const std::string& listen = arguments.listen;
  const auto address = Url::parse("http://" + listen);
  if (!address || !address->port || !address->path.empty()) {
    throw Error{Code::Usage, fmt::format("--listen is '{}'", listen),
                "write ADDRESS:PORT, such as 127.0.0.1:7480"};
  }
  const BundleFile bundle{file};
  bundle.require_complete();
  bundle.require_held(bundle.manifest().blobs(), "serve");
  // The mirror does not hash what it serves, so check the blobs against the signed manifest here.
  if (const PublicKeys trusted = keys_to_trust(common, arguments.trust); !trusted.empty()) {
    bundle.require_trusted(trusted);
    Console console;
    bundle.verify(console);
  }
  MirrorOptions options{.generation = bundle.id(), .on_miss = [](const Miss& miss) {
                          log_warning("not in the bundle: " + miss.shown_path());
                        }};
  std::optional<IssuedCertificate> issued;
  if (!arguments.authority_file.empty()) {
    issued = certificate_for(bundle, arguments);
    options.tunnels.identities.emplace_back(issued->identity);
  }
  const MirrorServer mirror{bundle.manifest(), bundle, options, {{address->host, *address->port}}};
  // Only now, so that a second server on the same port does not replace the first one's file.
  if (issued) write_atomically(arguments.authority_file, issued->authority);
  const std::string url = mirror.url();
  print_line(common.json ? dump({{"url", url}, {"id", bundle.id()}})
                         : fmt::format("Serving {} at {} until Ctrl-C.", file, url));
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
  return 0;
}

}  // namespace airgap
