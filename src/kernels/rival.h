/* Sums over the 256 key offsets of a trace. */
#ifndef RK_KERNELS_RIVAL_H
#define RK_KERNELS_RIVAL_H

#include "kernels/family.h"

typedef struct {
    /* With d = scores[e] - scores[0]: sums[e] += d and squares[e] += d * d. */
    void (*add_moments)(const float *scores, double *sums, double *squares);
} rk_rival_kernels;
RK_DECLARE_FAMILY(rk_rival_kernels)

#endif
