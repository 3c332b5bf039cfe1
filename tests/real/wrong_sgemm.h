// Makes the BLAS module compute twice the right answer, for the gate to catch.
#ifdef GGML_BLAS_USE_OPENBLAS
#include <cblas.h>
#define cblas_sgemm(order, a, b, m, n, k, alpha, ...) \
    cblas_sgemm(order, a, b, m, n, k, 2 * (alpha), __VA_ARGS__)
#endif
