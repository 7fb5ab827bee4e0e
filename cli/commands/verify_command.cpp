#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/config/trust.hpp"
#include "cli/terminal/bundle_output.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/json.hpp"

namespace airgap {

int verify_command(const CommonOptions& common, const ReaderArguments& arguments) {
  const BundleFile bundle{arguments.bundle};
  const std::string& file = arguments.bundle;
  const PublicKeys trusted = keys_to_trust(common, arguments.trust);
  bundle.require_trusted(trusted);
  const auto signer = signer_id_of(bundle.signature());
  {
    Console console;
    bundle.verify(console);
  }
  const std::size_t count = bundle.held_blobs().size();
  if (common.json) {
    Json json{{"ok", true}, {"id", bundle.id()}, {"files", count}, {"trusted", !trusted.empty()}};
    put_field(json, "key_id", signer);
    add_delta_key(bundle, json);
    print_json(json);
  } else if (const auto base = bundle.base()) {
    print_line(fmt::format("{} is a whole delta: {} checked, {} left to {}.", file,
                           count_of(count, "file"), bundle.manifest().blobs().size() - count,
                           base->text()));
  } else {
    print_line(fmt::format("{} is whole: {} checked.", file, count_of(count, "file")));
  }
  if (signer && !common.json) {
    print_line(trusted.empty() ? "Its signature was not checked; name the public key with --trust."
                               : "It is signed by the trusted key " + *signer + ".");
  }
  return 0;
}

}  // namespace airgap
