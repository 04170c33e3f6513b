#include "kernels/rival.h"

static void add_moments(const float *restrict scores, double *restrict sums, double *restrict squares) {
    for (size_t e = 0; e < 256; e++) {
        double d = scores[e] - scores[0];
        sums[e] += d;
        squares[e] += d * d;
    }
}

RK_DEFINE_FAMILY(rk_rival_kernels) = {add_moments};
