add_library(airgap_wheelhouse STATIC
  bundle_file.cpp forward.cpp http_server.cpp image_name.cpp manifest.cpp mirror.cpp
  mirror_models.cpp mirror_registry.cpp misses.cpp model_path.cpp registry_path.cpp store.cpp)
# Only bundle_file.cpp uses libarchive, and the agent does not use that file.
target_link_libraries(airgap_wheelhouse PUBLIC airgap_core PRIVATE archive Boost::headers)
