file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(airgap_cli STATIC ${sources})
target_link_libraries(airgap_cli PUBLIC airgap_node_setup airgap_skypilot airgap_yaml)

add_executable(sky-airgap main.cpp)
target_link_libraries(sky-airgap PRIVATE airgap_cli)
# A self-contained copy has its libraries there. Unlike RUNPATH, RPATH also serves their own needs.
set_target_properties(sky-airgap PROPERTIES INSTALL_RPATH $ORIGIN/../lib/sky-airgap BUILD_WITH_INSTALL_RPATH ON)
target_link_options(sky-airgap PRIVATE -Wl,--disable-new-dtags)
