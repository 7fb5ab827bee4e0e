file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(airgap_bundler STATIC ${sources})
target_link_libraries(airgap_bundler PUBLIC airgap_bundle_file PRIVATE airgap_yaml archive crypto Boost::headers CURL::libcurl ${YAML_CPP})
