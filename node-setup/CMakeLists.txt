add_library(airgap_node_setup STATIC
  agent_link.cpp agent_spread.cpp agent_start.cpp inventory.cpp rollout.cpp topology.cpp visit.cpp crew.cpp
  firewalls.cpp
  ssh/access.cpp ssh/known_hosts.cpp ssh/login.cpp ssh/route.cpp ssh/session.cpp ssh/shell.cpp
  cluster/kubectl.cpp cluster/reset.cpp cluster/spec.cpp cluster/up.cpp
  doctor/doctor.cpp doctor/log_reader.cpp doctor/probe_pods.cpp doctor/root_causes.cpp
  relay/chain.cpp relay/delivery.cpp relay/head_feed.cpp relay/head_supply.cpp)
target_link_libraries(airgap_node_setup
  PUBLIC airgap_bundle_file airgap_settings
  PRIVATE PkgConfig::SSH2 crypto z)
