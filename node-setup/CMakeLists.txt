add_library(airgap_node_setup STATIC
  agent_link.cpp agent_start.cpp inventory.cpp known_hosts.cpp rollout.cpp ssh_login.cpp
  ssh_session.cpp topology.cpp visit.cpp crew.cpp
  cluster/kubectl.cpp cluster/reset.cpp cluster/spec.cpp cluster/up.cpp
  doctor/doctor.cpp doctor/log_reader.cpp doctor/probe_pods.cpp doctor/root_causes.cpp
  relay/chain.cpp relay/delivery.cpp relay/head_feed.cpp relay/head_supply.cpp)
target_link_libraries(airgap_node_setup
  PUBLIC airgap_wheelhouse airgap_settings
  PRIVATE PkgConfig::SSH2 crypto z)
