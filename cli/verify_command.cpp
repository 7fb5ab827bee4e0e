#include <fmt/format.h>

#include "cli/bundle_output.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "core/json.hpp"

namespace airgap {

int verify_command(const CommonOptions& common, const std::string& file) {
  const BundleFile bundle{file};
  {
    Console console;
    bundle.verify(console);
  }
  const std::size_t count = bundle.held_blobs().size();
  if (common.json) {
    Json json{{"ok", true}, {"id", bundle.id()}, {"files", count}};
    add_delta_key(bundle, json);
    print_json(json);
  } else if (const auto base = bundle.base()) {
    print_line(fmt::format("{} is a whole delta: {} checked, {} left to {}.", file,
                           count_of(count, "file"), bundle.manifest().blobs().size() - count,
                           base->text()));
  } else {
    print_line(fmt::format("{} is whole: {} checked.", file, count_of(count, "file")));
  }
  return 0;
}

}  // namespace airgap
