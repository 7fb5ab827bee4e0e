add_library(airgap_yaml STATIC bounds.cpp edit.cpp scan.cpp tree.cpp value.cpp)
target_link_libraries(airgap_yaml PUBLIC airgap_core PRIVATE ${YAML_CPP})
