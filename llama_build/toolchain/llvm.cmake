# The llvm toolchain: clang, with the headers and libraries of manylinux_2_28 and of nothing newer.
# Paths come from the environment, so that helper projects that a build starts inherit them.
set(llvm "$ENV{WHEEL_LLVM}")
set(target "$ENV{WHEEL_TARGET_ROOT}")
set(triple "$ENV{WHEEL_MACHINE}-conda-linux-gnu")

if(NOT "$ENV{WHEEL_MACHINE}" STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR "$ENV{WHEEL_MACHINE}")
endif()

set(CMAKE_SYSROOT "${target}/${triple}/sysroot")
set(CMAKE_C_COMPILER "${llvm}/bin/clang-22")
set(CMAKE_CXX_COMPILER "${llvm}/bin/clang++-22")
foreach(language IN ITEMS C CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET "${triple}")
  set(CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN "${target}")
endforeach()
set(CMAKE_AR "${llvm}/bin/x86_64-conda-linux-gnu-ar")
set(CMAKE_RANLIB "${llvm}/bin/x86_64-conda-linux-gnu-ranlib")
set(CMAKE_LINKER_TYPE LLD)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# gcc 8 keeps std::filesystem in a static library, which must not be exported: see exports.map.
set(CMAKE_CXX_STANDARD_LIBRARIES "-lstdc++fs -Wl,--exclude-libs,libstdc++fs.a")

# Never find a library of the building machine. SDKs add themselves to CMAKE_FIND_ROOT_PATH.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
