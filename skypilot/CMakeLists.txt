file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(airgap_skypilot STATIC ${sources})
target_link_libraries(airgap_skypilot PUBLIC airgap_bundler airgap_settings PRIVATE airgap_yaml)
