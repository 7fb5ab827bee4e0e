add_library(airgap_cli STATIC
  config.cpp config_edit.cpp config_kubernetes.cpp config_nodes.cpp config_settings.cpp
  yaml_value.cpp cluster_output.cpp console.cpp diff.cpp fleet.cpp kubeconfig.cpp node_output.cpp
  output.cpp bundle_command.cpp cluster_command.cpp doctor_command.cpp init_command.cpp
  inspect_command.cpp node_command.cpp serve_command.cpp verify_command.cpp)
target_link_libraries(airgap_cli PUBLIC airgap_bundler airgap_node_setup PRIVATE yaml-cpp)

add_executable(sky-airgap main.cpp)
target_link_libraries(sky-airgap PRIVATE airgap_cli)
