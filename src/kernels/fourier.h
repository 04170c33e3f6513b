/* The transforms of a fast convolution, for two real signals of vectors at once.
 *
 * `spread` takes each signal's DFT and turns every complex bin z into three real planes Re(z w^j), with w a
 * cube root of 1. As sum_j Re(a w^j) Re(b w^j) Re(c w^j) = 3/4 Re(abc), a complex product costs three real
 * ones, and the planes of input, kernel and output gradient are all made alike:
 *
 *   sum_t sum_k dy[t] w[k] x[t + k] = 1 / (3 size) sum_planes spread(x) spread*(w) spread*(dy),
 *
 * with * for `conjugate`. `collect` is the transpose of `spread`, and so yields the output or a gradient. */
#ifndef RK_KERNELS_FOURIER_H
#define RK_KERNELS_FOURIER_H

#include "kernels/family.h"

typedef struct {
    size_t size;              /* a power of two, from 8 */
    const float *cosines;     /* [size] of 2 pi i / size; the sines are there too, a quarter turn back */
    const uint16_t *reversed; /* [size] each index with its bits reversed */
} rk_fourier;

static inline size_t rk_fourier_planes(size_t size) { return 3 * size / 2 - 1; }

/* The second signal, and its planes, lie one vector after the first's. Strides count floats. */
typedef struct {
    float *signal, *planes;
    size_t count; /* of the signal's vectors; the rest of the transform's length is zeros, or dropped */
    size_t stride, plane_stride;
    bool pair, conjugate;
    float gain;
    float biases[2];  /* `collect` adds them */
    size_t n_overlap; /* `collect` adds to this many vectors of the signal, and overwrites the rest */
} rk_transform;

/* `scratch` is 2 * size vectors. */
typedef struct {
    void (*spread)(const rk_fourier *fourier, const rk_transform *transform, float *scratch);
    void (*collect)(const rk_fourier *fourier, const rk_transform *transform, float *scratch);
} rk_fourier_kernels;
RK_DECLARE_FAMILY(rk_fourier_kernels)

#endif
