add_library(airgap_agent STATIC
  checks.cpp cluster_member.cpp content.cpp damage.cpp debs.cpp examine.cpp gather.cpp live_machine.cpp
  machine_lock.cpp mirror_daemon.cpp pods.cpp probation.cpp probe_pod.cpp probes.cpp receiver.cpp removal.cpp
  retention.cpp runtime_build.cpp self_offer.cpp session.cpp setup_run.cpp share_build.cpp)
# No bundler or node-setup: they would pull libcurl and libssh2 into the static agent.
target_link_libraries(airgap_agent PUBLIC airgap_wheelhouse airgap_settings PRIVATE resolv)

# The head sends each new blade its own copy of the agent, so its size counts more than its speed.
if(NOT AIRGAP_SANITIZE)
  target_compile_options(airgap_agent PRIVATE -Os)
  target_compile_options(airgap_settings PRIVATE -Os)
endif()

add_executable(sky-airgap-agent main.cpp)
target_link_libraries(sky-airgap-agent PRIVATE airgap_agent)
if(NOT AIRGAP_SANITIZE)
  target_link_options(sky-airgap-agent PRIVATE -static -s)
endif()
