add_library(airgap_settings STATIC
  apply.cpp block.cpp change.cpp draft.cpp journal.cpp plan.cpp reports.cpp tree.cpp wishes.cpp
  apt_client.cpp clock.cpp conda_client.cpp dns.cpp fuse.cpp hosts.cpp mirror_service.cpp
  nofile.cpp ntp.cpp packages.cpp proxy.cpp python_clients.cpp runtime.cpp
  cluster_node.cpp container_host.cpp containerd.cpp k3s.cpp kubelet.cpp pod_clients.cpp
  runtime_unit.cpp shared_files.cpp toml_text.cpp rivals.cpp)
target_link_libraries(airgap_settings PUBLIC airgap_core)
embed_text(airgap_settings kPodStartScript pod/start.sh)
embed_text(airgap_settings kPodPrepareScript pod/prepare.sh)
