add_library(airgap_protocol STATIC finding.cpp offer.cpp)
target_link_libraries(airgap_protocol PUBLIC airgap_settings airgap_wheelhouse)
