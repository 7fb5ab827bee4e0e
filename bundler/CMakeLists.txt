file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(airgap_bundler STATIC ${sources})
# Debian 12's yaml-cpp 0.7 has no yaml-cpp::yaml-cpp target, so it is named plainly.
target_link_libraries(airgap_bundler PUBLIC airgap_bundle_file PRIVATE airgap_yaml archive CURL::libcurl yaml-cpp)
target_compile_definitions(airgap_bundler PRIVATE TOML_ENABLE_FORMATTERS=0)
