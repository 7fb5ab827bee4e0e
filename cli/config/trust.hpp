#pragma once

#include "cli/commands/commands.hpp"

namespace airgap {

// For a command that needs no config: the keys of --trust or, without it, those of the config.
PublicKeys keys_to_trust(const CommonOptions& common, const Strings& given);

// `written` is a key itself, or names the file `path`.
PublicKey read_public_key(const std::string& written, const fs::path& path, const Origin& origin);

}  // namespace airgap
