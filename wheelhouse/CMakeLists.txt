add_library(airgap_wheelhouse STATIC
  bundle_file.cpp forward.cpp http_server.cpp manifest.cpp mirror.cpp misses.cpp store.cpp)
# Only bundle_file.cpp uses libarchive, and the agent does not use that file.
target_link_libraries(airgap_wheelhouse PUBLIC airgap_core PRIVATE archive Boost::headers)
