#pragma once

#include <optional>
#include <string>

#include "wheelhouse/bundle/signature.hpp"

namespace airgap {

class Console;

// From that variable of the environment, or else from the terminal. Never from a flag or a file.
std::optional<std::string> secret_from(const char* variable, const std::string& question,
                                       Console& console);

inline constexpr const char* kSigningPassphraseVariable = "SKY_AIRGAP_SIGN_PASSPHRASE";
SigningKey load_signing_key(const std::string& file, Console& console);

}  // namespace airgap
