/* Finding the samples that leak, at first order and, for masked values, in pairs. */
#ifndef RK_LEAKAGE_LEAKS_H
#define RK_LEAKAGE_LEAKS_H

#include "leakage/basis.h"

typedef struct {
    size_t n_samples;
    float *strengths; /* [n_samples] in deviations of noise */
    double ceiling;   /* noise passes it, anywhere, once in 1,000 searches */
} rk_leaks;

double rk_leaks_strongest(const rk_leaks *leaks);
static inline bool rk_leaks_found(const rk_leaks *leaks) {
    return rk_leaks_strongest(leaks) > leaks->ceiling;
}

/* First order, for rivals[n_tables], in one streamed pass: the stronger of the SNRs by weight and by value.
 * `snr` is NULL, or receives the latter as [n_tables][n_samples]. Arrays are taken from `arena`, here and
 * below. */
rk_status rk_leaks_first_order(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals,
                               size_t n_tables, const rk_options *options, rk_pool *pool, rk_leaks *leaks,
                               const float **snr);

/* Second order, on a loaded set: each sample's best correlation of (x_s - mean)(x_t - mean) with the value's
 * weight, over the t within `reach` of it. That takes n_traces * n_samples * reach multiplications. */
rk_status rk_leaks_second_order(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals,
                                size_t reach, const rk_options *options, rk_pool *pool, rk_leaks *leaks);

/* Where stored masks, and the values that they mask, leak their weights. Bit m of `masks` is mask byte m. */
rk_status rk_leaks_of_masks(rk_arena *arena, const rk_traces *traces, const rk_rivals *rivals, uint64_t masks,
                            const rk_options *options, rk_pool *pool, rk_leaks *leaks);

/* Samples are chosen thus: all if they are no more than a limit, else those within a margin of a leak, the
 * nearest to the strongest first. Where nothing leaks, the strongest sample stands in. */

/* A basis of such samples, as many as a loaded set can afford. `wide` takes them however far from a leak. */
rk_status rk_leaks_basis(rk_arena *arena, const rk_leaks *leaks, const rk_traces *traces, bool wide,
                         rk_pool *pool, rk_basis *basis);

/* The runs of such samples. */
rk_status rk_leaks_windows(rk_arena *arena, const rk_leaks *leaks, size_t limit, size_t margin,
                           rk_span **windows, size_t *n_windows);

#endif
