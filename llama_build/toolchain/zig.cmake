# The zig toolchain: clang with MinGW's headers and libc++, for Windows from any system.
# zig is one program with subcommands, which CMake can be given with no wrapper script.
file(TO_CMAKE_PATH "$ENV{WHEEL_ZIG}" zig)

if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
endif()

set(CMAKE_C_COMPILER "${zig}" cc -target x86_64-windows-gnu)
set(CMAKE_CXX_COMPILER "${zig}" c++ -target x86_64-windows-gnu)
set(CMAKE_ASM_COMPILER "${zig}" cc -target x86_64-windows-gnu)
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
foreach(kind IN ITEMS SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -s)
endforeach()

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
