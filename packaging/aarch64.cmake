# The toolchain for the aarch64 agent. ARM64_ROOT holds Debian's unpacked -dev packages for arm64.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT "-isystem $ENV{ARM64_ROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L$ENV{ARM64_ROOT}/usr/lib/aarch64-linux-gnu")
set(CMAKE_LIBRARY_PATH $ENV{ARM64_ROOT}/usr/lib/aarch64-linux-gnu)
# The other libraries are headers only, so this machine's serve.
file(GLOB CMAKE_PREFIX_PATH /usr/lib/*/cmake)
