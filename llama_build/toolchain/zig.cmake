# The zig toolchain: clang with MinGW's headers and libc++, for Windows from any system.
# zig is one program with subcommands, which CMake can be given with no wrapper script.
file(TO_CMAKE_PATH "$ENV{WHEEL_ZIG}" zig)

if(NOT "$ENV{WHEEL_TRIPLE}" STREQUAL "native"
    AND NOT (CMAKE_HOST_WIN32 AND "$ENV{WHEEL_MACHINE}" STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR))
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR "$ENV{WHEEL_MACHINE}")
endif()

set(CMAKE_C_COMPILER "${zig}" cc -target "$ENV{WHEEL_TRIPLE}")
set(CMAKE_CXX_COMPILER "${zig}" c++ -target "$ENV{WHEEL_TRIPLE}")
set(CMAKE_ASM_COMPILER "${zig}" cc -target "$ENV{WHEEL_TRIPLE}")
foreach(tool IN ITEMS AR RANLIB RC_COMPILER)
  set(CMAKE_${tool} "${zig}" CACHE FILEPATH "")
endforeach()
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_DIR}/zig-rules.cmake")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Otherwise it writes debug information, which holds this machine's paths.
foreach(language IN ITEMS C CXX)
  set(CMAKE_${language}_FLAGS_INIT -g0)
endforeach()
foreach(kind IN ITEMS EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -s)
endforeach()

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
