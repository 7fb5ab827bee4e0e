add_library(airgap_bundler STATIC
  access.cpp archive.cpp bundler.cpp depot.cpp download.cpp files_source.cpp lock.cpp paths.cpp
  source.cpp target.cpp
  apt/apt_get.cpp apt/control.cpp apt/debs.cpp apt/keyring.cpp apt/list.cpp apt/machine.cpp
  apt/source.cpp apt/suite.cpp
  conda/channel.cpp conda/list.cpp conda/micromamba.cpp conda/source.cpp
  images/apt_source.cpp images/local.cpp images/oci.cpp images/pins.cpp images/root.cpp
  images/skopeo.cpp images/source.cpp
  kubernetes/manifest_images.cpp kubernetes/source.cpp
  pip/index.cpp pip/list.cpp pip/machine.cpp pip/source.cpp pip/uv.cpp pip/wheel.cpp)
# Debian 12's yaml-cpp 0.7 has no yaml-cpp::yaml-cpp target, so it is named plainly.
target_link_libraries(airgap_bundler PUBLIC airgap_wheelhouse PRIVATE archive CURL::libcurl yaml-cpp)
target_compile_definitions(airgap_bundler PRIVATE TOML_ENABLE_FORMATTERS=0)
