add_library(airgap_yaml STATIC value.cpp)
target_link_libraries(airgap_yaml PUBLIC airgap_core PRIVATE yaml-cpp)
