#include "tests/support/support.hpp"

#include <cstdlib>

#include "core/process.hpp"

namespace airgap::test {
namespace {

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name.c_str(), value->c_str(), 1);
  } else {
    ::unsetenv(name.c_str());
  }
}

}  // namespace

Error error_from(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error;
  }
  FAIL("no error was thrown");
  std::abort();
}

fs::path source_dir() { return AIRGAP_SOURCE_DIR; }
fs::path built_program(std::string_view name) { return own_executable().parent_path() / name; }
fs::path tools_dir() { return own_executable().parent_path().parent_path() / "libexec/sky-airgap"; }

ScopedVariable::ScopedVariable(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), before_(environment_value(name_.c_str())) {
  set_variable(name_, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, before_); }

}  // namespace airgap::test
