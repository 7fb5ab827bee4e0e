# What `cmake --install` installs, and CPack packs. The component "libraries" makes the tar.gz
# self-contained; the .deb depends on the distribution's instead.
set(tools ${PROJECT_BINARY_DIR}/libexec/sky-airgap)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
install(TARGETS sky-airgap sky-airgap-agent RUNTIME DESTINATION bin)
install(PROGRAMS ${tools}/uv ${tools}/micromamba DESTINATION libexec/sky-airgap)
install(PROGRAMS ${tools}/sky-airgap-agent-aarch64 DESTINATION libexec/sky-airgap OPTIONAL)
install(FILES airgap.schema.json DESTINATION share/sky-airgap)
install(FILES README.md LICENSE NOTICE.md DESTINATION share/doc/sky-airgap)
install(DIRECTORY docs examples DESTINATION share/doc/sky-airgap)
install(DIRECTORY ${PROJECT_BINARY_DIR}/notices/programs/ DESTINATION share/doc/sky-airgap/notices OPTIONAL)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:sky-airgap>\" write-manual
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share\" COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY ${PROJECT_BINARY_DIR}/carried/ DESTINATION lib/sky-airgap
        COMPONENT libraries EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_BINARY_DIR}/notices/libraries/ DESTINATION share/doc/sky-airgap/notices
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs SkyPilot, Ray and language models on blades with no internet")
set(CPACK_PACKAGE_CONTACT "The sky-airgap project")
set(CPACK_PACKAGE_FILE_NAME sky-airgap-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Bundles packages, images and models, and sets up blades over SSH.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, python3")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client, skopeo, mmdebstrap, uidmap")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, git-lfs, podman, runc, rsync")
include(CPack)
