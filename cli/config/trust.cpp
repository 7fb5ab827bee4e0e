#include "cli/config/trust.hpp"

#include <fmt/format.h>

#include "core/files.hpp"

namespace airgap {

PublicKey read_public_key(const std::string& written, const fs::path& path, const Origin& origin) {
  constexpr std::size_t kKeyDigits = 56;
  const std::string what = origin.says(fmt::format("'{}'", written));
  if (fs::is_regular_file(path)) return PublicKey::parse(read_file_up_to(1, "a key", path), what);
  if (written.starts_with("RW") && written.size() == kKeyDigits)
    return PublicKey::parse(written, what);
  throw Error{Code::Config, what + " is a key to trust, but there is no such file",
              "name the .pub file of whoever signs the bundles; 'sky-airgap keygen' makes a key"};
}

PublicKeys keys_to_trust(const CommonOptions& common, const Strings& given) {
  PublicKeys keys;
  for (const auto& name : given) keys.push_back(read_public_key(name, name, {}));
  // Load the config only if it may list keys, so that its other errors do not stop these commands.
  const bool may_have_keys =
      fs::is_regular_file(common.config_file)
          ? contains(decode_text(read_file_up_to(4, "your airgap.yaml", common.config_file)),
                     "trust")
          : common.config_file != CommonOptions{}.config_file;
  return keys.empty() && may_have_keys ? Config::load(common.config_file).trust : keys;
}

}  // namespace airgap
