#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/config/trust.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "wheelhouse/bundle/bundle_file.hpp"
#include "wheelhouse/mirror/mirror_server.hpp"

namespace airgap {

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
  const auto report = [](const Miss& miss) {
    log_warning("not in the bundle: " + percent_encode_path(miss.path));
  };
  const MirrorServer mirror{bundle.manifest(),
                            bundle,
                            {.generation = bundle.id(), .on_miss = report},
                            {{address->host, *address->port}}};
  const std::string url = mirror.url();
  print_line(common.json ? dump({{"url", url}, {"id", bundle.id()}})
                         : fmt::format("Serving {} at {} until Ctrl-C.", file, url));
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
  return 0;
}

}  // namespace airgap
