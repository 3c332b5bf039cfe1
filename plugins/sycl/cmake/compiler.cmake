# Intel's compiler takes the place of the toolchain's for C++, and keeps its sysroot and linker.
set(CMAKE_CXX_COMPILER "$ENV{ONEAPI_ROOT}/bin/icpx")
set(CMAKE_CXX_USING_LINKER_LLD -fuse-ld=lld) # CMake does not know that it has this flag.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_CXX_USING_LINKER_LLD)
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
