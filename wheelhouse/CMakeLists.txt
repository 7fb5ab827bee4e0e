add_library(airgap_wheelhouse STATIC
  blob_source.cpp forward.cpp http_server.cpp image_name.cpp manifest.cpp manifest_names.cpp
  mirror.cpp mirror_models.cpp mirror_registry.cpp misses.cpp model_path.cpp proof_image.cpp registry_path.cpp
  signature.cpp store.cpp relay/child.cpp relay/intake.cpp relay/parent.cpp relay/receipt.cpp)
# libsodium is static on the head too, which then needs no package of it.
target_link_libraries(airgap_wheelhouse PUBLIC airgap_core PRIVATE Boost::headers :libsodium.a)

# The bundle's file, which the agent never sees.
add_library(airgap_bundle_file STATIC
  blob_checker.cpp bundle_file.cpp bundle_members.cpp bundle_output.cpp bundle_writer.cpp delta.cpp
  parts.cpp signing_key.cpp)
target_link_libraries(airgap_bundle_file PUBLIC airgap_wheelhouse PRIVATE archive)
