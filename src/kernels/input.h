/* From rows of stored samples to a tile[n_samples][lanes] of floats, a trace in each lane. */
#ifndef RK_KERNELS_INPUT_H
#define RK_KERNELS_INPUT_H

#include "kernels/family.h"
#include "rankle/dtype.h"

typedef struct {
    const void *rows[RK_MAX_LANES];
    const void *ahead[RK_MAX_LANES]; /* rows to prefetch */
    rk_dtype dtype;
    size_t n_samples;
    const float *centre, *gain; /* by sample */
} rk_input_rows;

typedef struct {
    void (*load)(const rk_input_rows *rows, float *tile);

    /* Each lane's mean and inverse deviation, which is 0 for a constant trace. */
    void (*measure)(const float *tile, size_t n_samples, float *means, float *gains);
    void (*standardise)(float *tile, size_t n_samples, const float *means, const float *gains);
} rk_input_kernels;
RK_DECLARE_FAMILY(rk_input_kernels)

#endif
