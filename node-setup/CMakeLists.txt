file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(airgap_node_setup STATIC ${sources})
target_link_libraries(airgap_node_setup
  PUBLIC airgap_bundle_file airgap_protocol
  PRIVATE PkgConfig::SSH2 crypto z)
