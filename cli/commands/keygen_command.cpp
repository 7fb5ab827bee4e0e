#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/config/secrets.hpp"
#include "cli/terminal/console.hpp"
#include "cli/terminal/output.hpp"
#include "core/files.hpp"
#include "core/json.hpp"

namespace airgap {
namespace {

std::string new_passphrase() {
  Console console;
  const auto first =
      secret_from(kSigningPassphraseVariable, "Passphrase (empty for none)", console);
  if (!first || first->empty()) {
    console.warn("the key has no passphrase, so whoever can read its file can sign");
    return {};
  }
  if (secret_from(kSigningPassphraseVariable, "The same again", console) == first) return *first;
  throw Error{Code::Usage, "the two passphrases differ", "run the same command again"};
}

}  // namespace

int keygen_command(const CommonOptions& common, const std::string& name) {
  const std::string stem =
      name.ends_with(".key") || name.ends_with(".pub") ? name.substr(0, name.size() - 4) : name;
  const std::string secret_file = stem + ".key";
  const std::string public_file = stem + ".pub";
  for (const auto& file : {secret_file, public_file}) {
    if (!fs::exists(fs::symlink_status(file))) continue;
    throw Error{Code::Usage, fmt::format("'{}' is already there", file),
                "give the new key another name, as in 'sky-airgap keygen next'"};
  }
  const SigningKey key = SigningKey::generate();
  write_atomically(secret_file, key.serialize(new_passphrase()), 0600);
  write_atomically(public_file, key.public_key().serialize());
  const std::string id = key.public_key().id_text();
  if (common.json) {
    print_json(
        {{"ok", true}, {"key_id", id}, {"secret_key", secret_file}, {"public_key", public_file}});
  } else {
    print_line(
        fmt::format("Wrote the key {0}: {1} is secret, and {2} is public.\n"
                    "Next: add 'trust: [{2}]' to airgap.yaml, and run\n"
                    "  sky-airgap bundle --sign {1}",
                    id, secret_file, public_file));
  }
  return 0;
}

}  // namespace airgap
