add_library(airgap_wheelhouse STATIC
  blob_checker.cpp bundle_file.cpp bundle_members.cpp bundle_writer.cpp delta.cpp
  forward.cpp http_server.cpp image_name.cpp manifest.cpp mirror.cpp
  mirror_models.cpp mirror_registry.cpp misses.cpp model_path.cpp registry_path.cpp store.cpp
  relay/child.cpp relay/intake.cpp relay/parent.cpp relay/receipt.cpp)
# Only the bundle_*.cpp files use libarchive, and the agent does not use them.
target_link_libraries(airgap_wheelhouse PUBLIC airgap_core PRIVATE archive Boost::headers)
