file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(airgap_agent STATIC ${sources})
# No bundler or node-setup: they would pull libcurl and libssh2 into the static agent.
target_link_libraries(airgap_agent PUBLIC airgap_protocol PRIVATE nghttp2 resolv)

# The head sends each new blade its own copy of the agent, so its size counts more than its speed.
if(NOT AIRGAP_SANITIZE)
  target_compile_options(airgap_agent PRIVATE -Os)
  target_compile_options(airgap_settings PRIVATE -Os)
  target_compile_options(airgap_yaml PRIVATE -Os)
endif()

add_executable(sky-airgap-agent main.cpp)
target_link_libraries(sky-airgap-agent PRIVATE airgap_agent)
if(NOT AIRGAP_SANITIZE)
  target_link_options(sky-airgap-agent PRIVATE -static -s)
endif()
