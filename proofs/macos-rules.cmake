# zig cannot link a bundle, so a module is a dynamic library here.
set(CMAKE_SHARED_MODULE_CREATE_C_FLAGS -dynamiclib)
