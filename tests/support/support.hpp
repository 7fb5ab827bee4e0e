#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>

#include "core/error.hpp"
#include "core/files.hpp"

namespace airgap::test {

using Catch::Matchers::ContainsSubstring;

// The Error that `body` throws. Fails the test when it throws none.
Error error_from(const std::function<void()>& body);

fs::path source_dir();
fs::path built_program(std::string_view name);
fs::path tools_dir();

// Sets an environment variable, or removes it, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace airgap::test

template <>
struct Catch::StringMaker<airgap::Code> {
  static std::string convert(airgap::Code code) { return std::string{name_of(code)}; }
};
