# oneDNN, from Intel's Python packages, which have no CMake files.
add_library(DNNL::dnnl SHARED IMPORTED)
set_target_properties(DNNL::dnnl PROPERTIES
  IMPORTED_LOCATION "$ENV{MKLROOT}/lib/libdnnl.so.3"
  INTERFACE_INCLUDE_DIRECTORIES "$ENV{MKLROOT}/include"
  # The library has no search path. It inherits the module's only if that is of the older kind.
  INTERFACE_LINK_OPTIONS "LINKER:--disable-new-dtags")
set(DNNL_GPU_VENDOR INTEL)
set(DNNL_FOUND TRUE)
