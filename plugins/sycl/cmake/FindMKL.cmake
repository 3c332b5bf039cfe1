# oneMKL's BLAS for SYCL, from Intel's Python packages.
add_library(MKL::MKL_SYCL::BLAS INTERFACE IMPORTED)
target_include_directories(MKL::MKL_SYCL::BLAS INTERFACE "$ENV{MKLROOT}/include")
target_compile_definitions(MKL::MKL_SYCL::BLAS INTERFACE MKL_ILP64)
# The first library does not name the others, which it needs. The GPU does the work, so the
# sequential one will do, and brings no second pool of threads.
set(mkl_libraries sycl_blas.so.5 intel_ilp64.so.2 sequential.so.2 core.so.2)
list(TRANSFORM mkl_libraries PREPEND "$ENV{MKLROOT}/lib/libmkl_")
target_link_libraries(MKL::MKL_SYCL::BLAS INTERFACE
  -Wl,--push-state,--no-as-needed ${mkl_libraries} -Wl,--pop-state)
set(MKL_FOUND TRUE)
