file(GLOB sources CONFIGURE_DEPENDS store/*.cpp mirror/*.cpp relay/*.cpp bundle/signature.cpp)
add_library(airgap_wheelhouse STATIC ${sources})
# libsodium is static on the head too, which then needs no package of it.
# What a static OpenSSL needs differs between distributions.
pkg_check_modules(TLS REQUIRED libssl libcrypto)
target_link_libraries(airgap_wheelhouse PUBLIC airgap_core
  PRIVATE Boost::headers :libsodium.a ${TLS_STATIC_LIBRARIES})

# The bundle's file, which the agent never sees.
file(GLOB sources CONFIGURE_DEPENDS bundle/*.cpp)
list(FILTER sources EXCLUDE REGEX "/signature\\.cpp$")
add_library(airgap_bundle_file STATIC ${sources})
target_link_libraries(airgap_bundle_file PUBLIC airgap_wheelhouse PRIVATE archive)
