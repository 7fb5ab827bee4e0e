#include "cli/config/secrets.hpp"

#include <fmt/format.h>

#include "cli/terminal/console.hpp"
#include "core/files.hpp"
#include "core/process.hpp"

namespace airgap {

std::optional<std::string> secret_from(const char* variable, const std::string& question,
                                       Console& console) {
  if (auto given = environment_value(variable)) return given;
  return console.ask_unseen(question);
}

SigningKey load_signing_key(const std::string& file, Console& console) {
  return SigningKey::parse(read_file_up_to(1, "a key", file), "'" + file + "'", [&] {
    if (auto found = secret_from(kSigningPassphraseVariable, "Passphrase of " + file, console))
      return *found;
    throw Error{Code::Usage, fmt::format("'{}' has a passphrase", file),
                fmt::format("run this on a terminal, or set {}", kSigningPassphraseVariable)};
  });
}

}  // namespace airgap
