file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(airgap_cli STATIC ${sources})
target_link_libraries(airgap_cli PUBLIC airgap_node_setup airgap_skypilot airgap_yaml)

add_executable(sky-airgap main.cpp)
target_link_libraries(sky-airgap PRIVATE airgap_cli)
