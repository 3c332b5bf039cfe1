// clang hides __GNUC__ from NVIDIA's header, so that it defines no functions for the host. On
// Windows it would then define those for MSVC, so _WIN32 is hidden too.
#pragma push_macro("_WIN32")
#ifndef __GNUC__
#undef _WIN32
#endif
#include_next <crt/math_functions.hpp>
#pragma pop_macro("_WIN32")
