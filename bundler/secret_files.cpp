#include "bundler/secret_files.hpp"

#include <algorithm>

#include "bundler/access.hpp"
#include "core/files.hpp"

namespace airgap {
namespace {

bool has_name_of_secrets(const std::string& name) {
  if (name.starts_with(".env.")) return !is_listed(name.substr(5), "example sample template dist");
  return is_listed(name,
                   ".env .envrc .netrc _netrc .git-credentials .pypirc .npmrc .pgpass .htpasswd "
                   ".vault-token .ssh .gnupg .aws .azure .kube .docker auth.conf") ||
         is_listed(fs::path{name}.extension().native(), ".p12 .pfx .ppk .kdbx");
}

// By whole lines, as a program's source may name these marks too.
bool is_line_of_private_key(std::string_view line) {
  line = trim(line);
  return (line.starts_with("-----BEGIN ") && contains(line, "PRIVATE KEY")) ||
         (line.starts_with("untrusted comment:") && contains(line, "secret key")) ||
         line.starts_with("client-key-data:") || line.starts_with("AGE-SECRET-KEY-") ||
         (line.starts_with("\"private_key\":") && contains(line, "PRIVATE KEY"));
}

bool is_configuration(const fs::path& path) {
  const std::string name = path.filename();
  return is_listed(path.extension().native(), ".yaml .yml .toml .conf .ini .list .sources") ||
         is_listed(name, "config .condarc .gitmodules") || name.starts_with("requirements");
}

bool is_line_with_login(std::string_view line) {
  return !contains(line, "${") && !contains(line, "ssh://") && without_secrets(line) != line;
}

}  // namespace

bool may_hold_secrets(const fs::path& path) {
  constexpr std::uintmax_t kLargestRead = 64UL << 10;
  if (has_name_of_secrets(path.filename())) return true;
  if (!fs::is_regular_file(path) || fs::file_size(path) > kLargestRead) return false;
  const Strings lines = lines_of(read_file(path));
  return std::ranges::any_of(lines, is_line_of_private_key) ||
         (is_configuration(path) && std::ranges::any_of(lines, is_line_with_login));
}

}  // namespace airgap
