/* Stored samples to floats. */
#ifndef RK_KERNELS_CONVERT_H
#define RK_KERNELS_CONVERT_H

#include "kernels/family.h"
#include "rankle/dtype.h"

typedef struct {
    /* Touches exactly `count` items of each array. */
    void (*to_float)(const void *samples, rk_dtype dtype, size_t count, float *out);
} rk_convert_kernels;
RK_DECLARE_FAMILY(rk_convert_kernels)

#endif
