// NVIDIA's C++ library names this function, which Windows lacks. A call to it would fail to link.
#include <stddef.h>

extern "C" void * aligned_alloc(size_t alignment, size_t size);

#include_next <cuda/std/__cstdlib/aligned_alloc.h>
