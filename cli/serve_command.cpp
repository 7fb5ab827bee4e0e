#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/interrupt.hpp"
#include "core/json.hpp"
#include "core/log.hpp"
#include "wheelhouse/bundle_file.hpp"
#include "wheelhouse/mirror.hpp"

namespace airgap {

int serve_command(const CommonOptions& common, const std::string& file, const std::string& listen) {
  const auto address = Url::parse("http://" + listen);
  if (!address || !address->port || !address->path.empty()) {
    throw Error{Code::Usage, fmt::format("--listen is '{}'", listen),
                "write ADDRESS:PORT, such as 127.0.0.1:7480"};
  }
  const BundleFile bundle{file};
  bundle.require_complete();
  const auto report = [](const Miss& miss) {
    log_warning("not in the bundle: " + percent_encode_path(miss.path));
  };
  const Mirror mirror{bundle.manifest(), bundle, {.generation = bundle.id(), .on_miss = report}};
  const HttpServer server{{{address->host, *address->port}},
                          [&](const HttpRequest& request) { return mirror.answer(request); }};

  const std::string url = "http://" + server.endpoint().text();
  print_line(common.json ? dump({{"url", url}, {"id", bundle.id()}})
                         : fmt::format("Serving {} at {} until Ctrl-C.", file, url));
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
  return 0;
}

}  // namespace airgap
