# Compiles ggml's CUDA files with clang for MinGW, which CMake's CUDA language cannot do.
#
# ggml finds this file in place of CMake's own, and goes on to choose its sources and definitions.
# Each .cu file then gets a command of its own. cross.py sets:
#
#   CUDA_CLANG           the compiler, with the flags that select the target and the toolkit
#   CUDA_CLANG_VERSION   the toolkit's version
#   CUDA_CLANG_STUBS     the import libraries of the runtime, cuBLAS, cuBLASLt and the driver
set(CUDAToolkit_FOUND ON)
set(CUDAToolkit_VERSION "${CUDA_CLANG_VERSION}")
set(names cudart cublasLt cublas cuda_driver)
foreach(name library IN ZIP_LISTS names CUDA_CLANG_STUBS)
  add_library(CUDA::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(CUDA::${name} PROPERTIES IMPORTED_LOCATION "${library}")
endforeach()

macro(enable_language language)
  if(NOT "${language}" STREQUAL "CUDA")
    _enable_language(${ARGV})
  endif()
endmacro()

function(compile_cuda_with_clang target)
  set(flags "")
  set(numbers "")
  foreach(entry IN LISTS CMAKE_CUDA_ARCHITECTURES)
    string(REGEX MATCH "^([0-9]+)[af]?" name "${entry}")
    list(APPEND numbers "${CMAKE_MATCH_1}0")
    list(APPEND flags "--cuda-gpu-arch=sm_${name}")
    if(NOT entry MATCHES "-real$")
      list(APPEND flags "--cuda-include-ptx=sm_${name}")
    endif()
  endforeach()
  # ggml chooses kernels by this list, which only nvcc defines.
  list(REMOVE_DUPLICATES numbers)
  list(JOIN numbers "," numbers)
  list(APPEND flags "-D__CUDA_ARCH_LIST__=${numbers}" "-ffile-prefix-map=${CMAKE_SOURCE_DIR}=.")

  include("${CMAKE_SOURCE_DIR}/support/plugin.cmake")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.obj")
    # clang's default unit identifier is a hash of the command line, which holds absolute paths.
    add_custom_command(OUTPUT "${object}"
      COMMAND ${CUDA_CLANG} ${flags} "-cuid=${name}"
        "-D$<JOIN:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,;-D>"
        "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>"
        -MD -MF "${object}.d" -c "${source}" -o "${object}"
      DEPENDS "${source}" DEPFILE "${object}.d" COMMENT "Building CUDA object ${name}.obj"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE "${object}")
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
cmake_language(DEFER CALL compile_cuda_with_clang ggml-cuda)
