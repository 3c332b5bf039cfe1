// Every `throw` that MSVC compiles calls this function, which we define in place of its runtime's.
// The module catches nothing, so the exception would pass into a core that another compiler built
// and that could not unwind it. Stop here instead, as ggml does on any other fatal error.
void ggml_abort(const char * file, int line, const char * format, ...);

void __stdcall _CxxThrowException(void * object, void * type) {
    (void) object;
    (void) type;
    ggml_abort("exception-guard.c", __LINE__, "a C++ exception was thrown in a backend's module");
}
