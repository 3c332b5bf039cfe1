# What the libraries need on Windows. It sets `exceptions` to the compiler whose C++ exceptions can
# leave them, or to "none". The loader compares a module's with the core's.
if(MINGW)
  set(exceptions "${CMAKE_CXX_COMPILER_ID}")
  # This also covers libraries that are only linked against here, as ggml-base is by a backend.
  add_library(mingw OBJECT support/mingw.c)
  foreach(target IN LISTS libraries modules ITEMS ggml-base ggml)
    if(TARGET ${target})
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:mingw>)
    endif()
  endforeach()
else()
  set(exceptions MSVC)
endif()

if(MSVC AND WHEEL_KIND STREQUAL "backend")
  get_target_property(folder ${WHEEL_MODULE} SOURCE_DIR)
  file(GLOB_RECURSE files "${folder}/*.c*" "${folder}/*.h*")
  set(handlers "")
  foreach(file IN LISTS files)
    file(STRINGS "${file}" lines REGEX "(^|[} ])catch *\\(")
    string(APPEND handlers "${lines}")
  endforeach()
  # With the C++ library in a DLL of its own, that DLL's exceptions would not reach the guard.
  if(NOT handlers AND CMAKE_MSVC_RUNTIME_LIBRARY STREQUAL "MultiThreaded")
    target_sources(${WHEEL_MODULE} PRIVATE "${PROJECT_SOURCE_DIR}/support/exception-guard.c")
    set(exceptions none)
  endif()
endif()
