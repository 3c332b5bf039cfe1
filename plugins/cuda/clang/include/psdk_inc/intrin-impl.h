// While it compiles for the GPU, clang denies having the host's intrinsics, and then refuses MinGW's
// definitions of them. That pass emits no host code, so their declarations are enough.
#pragma push_macro("__has_builtin")
#ifdef __CUDA_ARCH__
#undef __has_builtin
#define __has_builtin(name) 1
#endif
#include_next <psdk_inc/intrin-impl.h>
#pragma pop_macro("__has_builtin")
