add_library(airgap_node_setup STATIC
  agent_link.cpp agent_start.cpp inventory.cpp known_hosts.cpp rollout.cpp ssh_login.cpp
  ssh_session.cpp topology.cpp visit.cpp)
target_link_libraries(airgap_node_setup
  PUBLIC airgap_wheelhouse airgap_settings
  PRIVATE PkgConfig::SSH2 crypto z)
