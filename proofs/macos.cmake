# Lets zig stand in for Apple's compiler and linker. It has no frameworks, so no Metal or Accelerate.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22.4)
set(CMAKE_SYSTEM_PROCESSOR "$ENV{PROOF_PROCESSOR}")
set(CMAKE_C_COMPILER "$ENV{WHEEL_ZIG}" cc -target "$ENV{PROOF_TARGET}" -g0)
set(CMAKE_CXX_COMPILER "$ENV{WHEEL_ZIG}" c++ -target "$ENV{PROOF_TARGET}" -g0)
set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "") # Nothing may need it.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_COMPILER_FORCED ON) # A test would make zig compile its C++ library, for minutes.
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_DIR}/macos-rules.cmake")
