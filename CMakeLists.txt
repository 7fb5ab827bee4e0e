cmake_minimum_required(VERSION 3.25)
project(sky-airgap VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Most of a file's compile time goes to library headers, which a batch of files reads only once.
option(CMAKE_UNITY_BUILD "Compile each target in batches" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Designated initialisers leave fields out on purpose. GCC 12's -Wrestrict misfires inside
# std::string, and GCC 13's -Wdangling-reference on any look-up by a temporary key.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-dangling-reference>"
                    -fstack-protector-strong -ffunction-sections)
add_compile_definitions(TOML_ENABLE_FORMATTERS=0)
add_link_options(-Wl,--gc-sections)

set(AIRGAP_SANITIZE OFF CACHE STRING "ON for ASan, UBSan and the fuzzer, or thread; needs clang")
if(AIRGAP_SANITIZE STREQUAL thread)
  add_compile_options(-O0 -gline-tables-only -fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(AIRGAP_SANITIZE)
  add_compile_options(-O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                      -fsanitize=address,undefined,fuzzer-no-link)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Lets TARGET include "embedded/NAME.hpp", which defines NAME as the text of FILE. Scripts stay in
# files of their own, where shellcheck reads them.
function(embed_text target name file)
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.hpp @ONLY CONTENT
       "#pragma once\ninline constexpr const char* @name@ = R\"embedded(@text@)embedded\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# Static where possible: the agent needs that, and its file has another name in each Debian release.
find_library(YAML_CPP NAMES libyaml-cpp.a yaml-cpp REQUIRED)

add_subdirectory(core)
add_subdirectory(yaml)
add_subdirectory(wheelhouse)
add_subdirectory(settings)
add_subdirectory(protocol)
add_subdirectory(agent)
# Another architecture gets the agent alone.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(CURL REQUIRED)
pkg_check_modules(SSH2 REQUIRED IMPORTED_TARGET libssh2>=1.11)

add_subdirectory(bundler)
add_subdirectory(node-setup)
add_subdirectory(skypilot)
add_subdirectory(cli)
include(packaging/package.cmake)

option(BUILD_TESTING "Define the test programs" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
