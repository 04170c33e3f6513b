/* Sums over samples and over scores, for scaling and calibration. */
#ifndef RK_KERNELS_STATISTICS_H
#define RK_KERNELS_STATISTICS_H

#include "kernels/family.h"
#include "rankle/dtype.h"

/* Of each sample position: [n_samples] each, rounded up to RK_MAX_LANES. */
typedef struct {
    const float *origin; /* sums are of x - origin, so that a large offset costs no precision */
    double *sums, *squares;
    float *lowest, *highest;
} rk_position_sums;

typedef struct {
    /* Adds a few rows, `pitch` bytes apart: within a call it sums in float. */
    void (*add_rows)(const void *rows, size_t n_rows, size_t pitch, size_t n_samples,
                     const rk_position_sums *sums, rk_dtype dtype);
    /* Writes the softmax to `p`, which may be `scores`, and returns log sum exp(scores). */
    float (*softmax)(const float *scores, size_t count, float *p);
    /* sum p x y */
    float (*weighted_dot)(const float *p, const float *x, const float *y, size_t count);
    /* out = scale * x + y; `out` may be either. */
    void (*scale_add)(float scale, const float *x, const float *y, size_t count, float *out);
    void (*shift)(float *x, size_t count, float amount);
    bool (*all_finite)(const float *x, size_t count);
} rk_statistics_kernels;
RK_DECLARE_FAMILY(rk_statistics_kernels)

#endif
