/* Looking samples over for faults. */
#ifndef RK_KERNELS_SCREEN_H
#define RK_KERNELS_SCREEN_H

#include "kernels/family.h"
#include "rankle/dtype.h"

/* Samples this large count as infinite: oscilloscopes write 9.9e37 for a clipped one. */
#define RK_HUGE_SAMPLE 1e30F

typedef struct {
    /* Whether no sample is NaN or huge. */
    bool (*all_finite)(const void *samples, rk_dtype dtype, size_t count);
} rk_screen_kernels;
RK_DECLARE_FAMILY(rk_screen_kernels)

#endif
