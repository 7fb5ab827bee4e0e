file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(airgap_core STATIC ${sources})
target_include_directories(airgap_core PUBLIC ${PROJECT_SOURCE_DIR})
set_source_files_properties(platform.cpp PROPERTIES
  COMPILE_DEFINITIONS AIRGAP_VERSION="${PROJECT_VERSION}")
# Libraries are named plainly, so that the static agent gets the .a and the head the .so.
target_link_libraries(airgap_core
  PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Boost::headers crypto z :libsodium.a)
