#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "core/json.hpp"
#include "wheelhouse/bundle_file.hpp"

namespace airgap {

int verify_command(const CommonOptions& common, const std::string& file) {
  const BundleFile bundle{file};
  {
    Console console;
    bundle.verify(console);
  }
  const std::size_t count = bundle.manifest().blobs().size();
  if (common.json) {
    print_json({{"ok", true}, {"id", bundle.id()}, {"files", count}});
  } else {
    print_line(fmt::format("{} is whole: {} checked.", file, count_of(count, "file")));
  }
  return 0;
}

}  // namespace airgap
