find_package(Catch2 3 REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the product and in real tools, so optimising them only slows the build.
add_compile_options(-O0)

add_library(airgap_test_support STATIC EXCLUDE_FROM_ALL support/snapshot.cpp support/support.cpp)
target_link_libraries(airgap_test_support PUBLIC airgap_core Catch2::Catch2WithMain)
target_compile_definitions(airgap_test_support PRIVATE AIRGAP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(airgap_bundler_fixtures STATIC EXCLUDE_FROM_ALL
  bundler/fixtures.cpp bundler/image_fixtures.cpp bundler/origin_fixtures.cpp)
target_link_libraries(airgap_bundler_fixtures PUBLIC airgap_test_support airgap_bundler)

add_custom_target(tests)

# These take minutes under ASan, and the other cases reach the same code.
if(AIRGAP_SANITIZE STREQUAL ON)
  set(left_out ~[slow])
endif()

# airgap_suite(FOLDER LIBRARY...) builds tests/FOLDER/*.cpp into bin/test-FOLDER.
function(airgap_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/bundler/(image_|origin_)?fixtures.cpp$")
  if(sources)
    add_executable(test-${folder} EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(test-${folder} PRIVATE airgap_test_support ${ARGN})
    add_dependencies(tests test-${folder})
    add_test(NAME test-${folder} COMMAND test-${folder} ${left_out})
  endif()
endfunction()

airgap_suite(core)
airgap_suite(yaml airgap_yaml rapidcheck)
airgap_suite(wheelhouse airgap_bundle_file)
airgap_suite(bundler airgap_bundler_fixtures)
airgap_suite(settings airgap_agent)
airgap_suite(agent airgap_agent)
airgap_suite(node-setup airgap_node_setup)
airgap_suite(rack airgap_node_setup airgap_agent)
airgap_suite(skypilot airgap_skypilot airgap_yaml airgap_bundler_fixtures)
airgap_suite(cli airgap_cli airgap_bundler_fixtures)
add_dependencies(test-cli sky-airgap sky-airgap-agent)
airgap_suite(faults airgap_bundler_fixtures)
add_dependencies(test-faults sky-airgap sky-airgap-agent)

add_library(airgap_fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(airgap_fuzz_targets PUBLIC airgap_cli)
if(AIRGAP_SANITIZE)
  add_executable(fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(fuzz PRIVATE airgap_fuzz_targets -fsanitize=fuzzer)
endif()
